"""What can be wrong with the settings, and how a transcript records them."""

import math
from pathlib import Path

from dsagent.agents.models.address import run_endpoint
from dsagent.agents.settings import PROTOCOLS, VARIANTS, Settings
from dsagent.orchestration.runs.observer import Observer
from dsagent.runtime.errors import InputError, suggest, without_secrets

FEWEST_SECONDS, EMBEDDED_SECONDS = 15, 120


def as_run(settings: Settings, observer: Observer, has_sitters: bool = False) -> Settings:
    """As the transcript records them: with no secrets, and with nothing left to the environment or the directory."""
    iterations = 0 if settings.model == "none" and not has_sitters else settings.iterations
    if (
        iterations
        and not has_sitters
        and settings.model == "local"
        and (settings.max_seconds or math.inf) < EMBEDDED_SECONDS
    ):
        observer.notice(
            f"The embedded model needs --max-seconds {EMBEDDED_SECONDS} or more, so this run is replay alone."
        )
        iterations = 0
    bank = settings.bank
    seats = {
        role: own.model_copy(
            update={"model": _model(own.model), "base_url": own.base_url and without_secrets(own.base_url)}
        )
        for role, own in settings.seats.items()
    }
    update = {
        "iterations": iterations,
        "model": _model(settings.model),
        "base_url": without_secrets(run_endpoint(settings.base_url)) if settings.uses_endpoint else None,
        "bank": bank and (without_secrets(bank) if "://" in bank else str(Path(bank).expanduser().absolute())),
        "embedder": settings.embedder and _whole(settings.embedder),
        "seats": seats,
    }
    return settings.model_copy(update=update)


def _model(name: str | None) -> str | None:
    return f"local:{_whole(name.removeprefix('local:'))}" if name and name.startswith("local:") else name


def _whole(name: str) -> str:
    """The absolute path of a folder. Any other name stays as it is."""
    return str(folder.absolute()) if name and (folder := Path(name).expanduser()).is_dir() else name


def check(settings: Settings) -> None:
    for flag, name, known in (("protocol", settings.protocol, PROTOCOLS), ("variant", settings.variant, VARIANTS)):
        if name not in known:
            raise InputError(f"There is no {flag} {name!r}. {suggest(name, known)}")
    if settings.replays and not settings.replay_count:
        method = f"--variant {settings.variant}" if settings.method.replays else f"--protocol {settings.protocol}"
        raise InputError(f"{method} replays no case. Leave out --replays.")
    for flag, value in (("--iterations", settings.iterations), ("--replays", settings.replay_count)):
        if value < 0:
            raise InputError(f"{flag} cannot be {value}. Give 0 or more.")
    if not 0 <= settings.seed < 2**31:
        raise InputError(f"--seed cannot be {settings.seed}. Give a number from 0 to {2**31 - 1}.")
    for key in ("script_seconds", "max_seconds", "max_predict_ms", "max_model_mb", "context_tokens", "reply_seconds"):
        if (limit := getattr(settings, key)) is not None and not 0 < limit < math.inf:
            raise InputError(f"--{key.replace('_', '-')} cannot be {limit:g}. Give a positive number.")
    for flag, sums in (("--max-cost", [settings.max_cost or 0]), ("--price", settings.price or ())):
        if wrong := [dollars for dollars in sums if not 0 <= dollars < math.inf]:
            raise InputError(f"{flag} cannot be {wrong[0]:g}. Give US dollars, 0 or more.")
    if (settings.max_seconds or math.inf) < FEWEST_SECONDS:
        raise InputError(
            f"--max-seconds {settings.max_seconds:g} is too short to start and fit. Give {FEWEST_SECONDS} or more."
        )
