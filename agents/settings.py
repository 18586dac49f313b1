"""What the user has asked of a run, beside the task."""

import math

from pydantic import BaseModel

from dsagent.agents.method import METHODS, Method
from dsagent.agents.models.base import Price, is_remote

HURRIED_SECONDS = 60
REPLAYS, REPLAYS_ALONE = 6, 12
PROTOCOLS = tuple(METHODS)
VARIANTS = ("full", "no-rank", "no-cases", "research-agent")


class SeatSettings(BaseModel, frozen=True):
    """What one role has that differs from the run's."""

    model: str | None = None
    base_url: str | None = None
    prompt: str | None = None
    """`{default}` in it stands for the usual prompt. Without that, it is added to the usual one."""
    system: str | None = None
    key_variable: str | None = None
    """The name of the environment variable that holds the key. The key itself is never stored."""
    price: Price | None = None


class Settings(BaseModel, frozen=True):
    model: str = "local"
    base_url: str | None = None
    iterations: int = 5
    replays: int | None = None
    """None leaves it to `replay_count`. A transcript records the number."""
    script_seconds: float = 300
    """For one script over all folds."""
    max_seconds: float | None = None
    max_predict_ms: float | None = None
    """For 1,000 rows."""
    max_model_mb: float | None = None
    sandbox: str = "auto"
    seed: int = 0
    exact_values: bool = False
    bank: str | None = None
    """A folder or a server's URL. None leaves it to the environment."""
    shipped_cases: bool = True
    embedder: str | None = None
    retain: bool = True
    """Whether the bank gets the run's case and track record."""
    human: tuple[str, ...] = ()
    """The roles that a person takes."""
    review: tuple[str, ...] = ()
    """The points at which a person is asked."""
    seats: dict[str, SeatSettings] = {}
    max_cost: float | None = None
    """In US dollars."""
    price: Price | None = None
    """Of the run's own model."""
    context_tokens: int | None = None
    reply_seconds: float | None = None
    samples: bool = True
    """Whether prompts, errors and cases may hold cell values."""
    protocol: str = "ours"
    variant: str = "full"
    """Of the development loop."""

    @property
    def uses_endpoint(self) -> bool:
        """Whether the run's model, or any seat's, is at an endpoint."""
        return any(is_remote(own.model or self.model) for own in (SeatSettings(), *self.seats.values()))

    @property
    def method(self) -> Method:
        return METHODS[self.protocol]

    @property
    def uses_cases(self) -> bool:
        return self.variant not in ("no-cases", "research-agent")

    @property
    def replay_count(self) -> int:
        """With a budget and no agents to spend it, more are lined up: the Executor skips what does not fit."""
        if not (self.method.replays and self.uses_cases):
            return 0
        if self.replays is not None:
            return self.replays
        return REPLAYS_ALONE if self.max_seconds and not self.iterations else REPLAYS

    @property
    def has_limits(self) -> bool:
        return bool(self.max_predict_ms or self.max_model_mb)

    @property
    def is_hurried(self) -> bool:
        """The most promising replay might not finish, and leave no model but the constant guess."""
        return not self.iterations and (self.max_seconds or math.inf) < HURRIED_SECONDS

    def excess(self, predict_ms: float, model_mb: float) -> float:
        """1 within the limits, and otherwise the larger multiple of a limit."""
        return max(1, predict_ms / (self.max_predict_ms or math.inf), model_mb / (self.max_model_mb or math.inf))


class Adaptation(BaseModel, frozen=True):
    """What a deployment's Adapter is shown."""

    examples: int = 1
    """0 is zero-shot."""
    random_example: bool = False
    advice: bool = False
    """Insights in text, in place of scripts."""
