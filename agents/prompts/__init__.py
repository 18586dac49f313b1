"""Renders the prompts.

All begin with the same system message and task, and each role's goes on only as far as it needs: the columns, the
libraries, the rules for scripts. What changes from call to call comes last, so that a provider can cache the rest.
A small model gets the template of the same name in `small/`.
"""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from dsagent.agents.messages import Attempt, Brief
from dsagent.runtime.errors import figure
from dsagent.runtime.quoting import fence
from dsagent.sandbox import weights
from dsagent.tasks.summary import KINDS


def _quote(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _score(value: float | None) -> str:
    return "failed" if value is None else figure(value)


def _brief(text: str, squeeze: int) -> str:
    """Shortens someone's words more the more the prompt is squeezed."""
    most = (len(text), 2000, 1200, 800)[squeeze]
    return text if len(text) <= most else f"{text[:most]} ..."


@pass_context
def _within(context: Context, text: str, most: int) -> str:
    """Cuts a text to so many characters, and to a third as many at each squeeze."""
    most = max(min(most, 80), most // 3 ** context["squeeze"])
    return text if len(text) <= most else f"{text[:most]} ..."


def _costs(attempt: Attempt, brief: Brief) -> str:
    fit = f"{figure(attempt.timing.fit or attempt.seconds / brief.task.folds, 2)} s a fit"
    if not brief.settings.has_limits:
        return fit
    size = f"{attempt.predict_ms:.0f} ms to predict 1,000 rows, {attempt.model_mb:.3g} MB"
    size += f" ({attempt.embed_ms:.0f} of the ms are in `embed`)" * bool(attempt.embed_ms)
    return f"{fit}, {size}" + ", OVER THE LIMITS" * (attempt.excess > 1)


def _use_of(about: str) -> str:
    return "forecast" if "forecaster" in about else "image" if "image" in about else "text"


def _pretrained(use: str) -> dict[str, str]:
    """Lists the models for "text", an "image" or a "forecast". The user's own may be for any."""
    offered = weights.offered() if use else {}
    return {name: about for name, about in offered.items() if about == "chosen by the user" or _use_of(about) == use}


_ENVIRONMENT = Environment(
    loader=PackageLoader(__name__, "."),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters.update(quote=_quote, fence=fence, score=_score, costs=_costs, brief=_brief, within=_within)
_ENVIRONMENT.globals.update(kinds=KINDS, pretrained=_pretrained, squeeze=0)


def render(template: str, small: bool = False, **values: object) -> str:
    names = [f"small/{template}.j2"] * small + [f"{template}.j2"]
    return _ENVIRONMENT.select_template(names).render(values).strip()
