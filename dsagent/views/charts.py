"""This module works out the geometry of the report's charts, which the templates draw."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Blend
from dsagent.views.wording import name_of

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 420, 54, 14, 12, 42
LANE = 26
"""The scripts that failed have a row of this height, beyond the worst end of the scale."""


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float
    """`low` is drawn at `start`, and `high` at `end`."""

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float, room: float = 0.06) -> "Axis":
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        margin = room * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 1.0
        return cls(low - margin, high + margin, start, end)

    def at(self, value: float) -> float:
        """A value beyond the axis is drawn at its end."""
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        rough = (self.high - self.low) / 5
        unit = 10 ** math.floor(math.log10(rough))
        step = next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= rough)
        values = [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        size, mark = next(
            (size, mark)
            for size, mark in ((1e9, "B"), (1e6, "M"), (1e3, "k"), (1, ""))
            if size == 1 or step >= size / 2
        )
        return [(self.at(value), f"{value / size:.7g}{mark * bool(value)}") for value in values]


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    height: int
    width: int = WIDTH

    @classmethod
    def around(cls, xs: Iterable[float], ys: Iterable[float], height: int = 260, room: float = 0.06) -> "Plot":
        return cls(Axis.around(xs, LEFT, WIDTH - RIGHT, room), Axis.around(ys, height - BOTTOM, TOP), height)

    @property
    def floor(self) -> int:
        """The labels of the x axis stand below this line."""
        return self.height - BOTTOM

    def path(self, points: Iterable[tuple[float, float]]) -> str:
        return " ".join(f"{self.x.at(x)},{self.y.at(y)}" for x, y in points)

    def band(self, ranges: Sequence[tuple[float, float, float]]) -> str:
        """Goes out along the low ends, and back along the high ones."""
        return self.path([*((x, low) for x, low, _ in ranges), *((x, high) for x, _, high in reversed(ranges))])


@dataclass(frozen=True)
class Step:
    number: int
    label: str
    origin: str
    score: float | None
    """A script that failed has no score."""
    tick: str = ""
    """This is the script's own number, which also counts the scripts that are left out."""


@dataclass(frozen=True)
class Progress:
    plot: Plot
    steps: list[Step]
    best: list[tuple[float, float]]
    """These points trace the best score so far."""
    ensemble: list[tuple[float, float]]
    """These trace the ensemble's score."""
    failed_at: float | None
    """This is the middle of the row of failed scripts, if any failed."""


def progress(history: History) -> Progress | None:
    """The baseline is left out where its poor score would flatten the rest of the chart."""
    attempts = [attempt for attempt in history.all(Attempt) if attempt.status not in ("skipped", "outrun")]
    attempts = attempts[len(history.candidates) > 1 :]
    steps = [Step(n, name_of(a, history), a.origin, a.score, str(a.number)) for n, a in enumerate(attempts, 1)]
    blends = [blend for blend in history.all(Blend) if blend.is_more_than_a_script]
    steps += [Step(len(steps) + 1, "the ensemble", "blend", blend.score) for blend in blends]
    if len(scores := [step.score for step in steps if step.score is not None]) < 2:
        return None
    leaders = [(n, a.score) for n, a in enumerate(attempts, 1) if a.best and a.score is not None]
    standings = [(n, a.ensemble.score) for n, a in enumerate(attempts, 1) if a.ensemble]
    plot = Plot.around([0.5, len(steps) + 0.5], [*scores, *(score for _, score in standings)], room=0.001)
    y, failed_at = plot.y, None
    if len(scores) < len(steps) and history.brief.task.higher_is_better:
        y, failed_at = replace(y, start=y.start - LANE), y.start - LANE / 3
    elif len(scores) < len(steps):
        y, failed_at = replace(y, end=y.end + LANE), y.end + LANE / 3
    return Progress(replace(plot, y=y), steps, _stairs(leaders, len(steps)), _stairs(standings, len(steps)), failed_at)


def _stairs(scores: list[tuple[int, float]], last: int) -> list[tuple[float, float]]:
    """Each score holds until the step of the next."""
    ends = [*(number for number, _ in scores[1:]), last][: len(scores)]
    return [(float(x), score) for (number, score), end in zip(scores, ends, strict=True) for x in (number, end)]
