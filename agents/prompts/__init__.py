"""Renders the prompts. Each starts with the same system message and task, so a model can reuse what it has read."""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined

from dsagent.agents.messages import Attempt
from dsagent.runtime.quoting import fence
from dsagent.sandbox import weights
from dsagent.tasks.summary import KINDS


def _quote(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _score(value: float | None) -> str:
    return "failed" if value is None else f"{value:.5g}"


def _brief(text: str, squeeze: int) -> str:
    """Shortens someone's words more the more the prompt is squeezed."""
    most = (len(text), 2000, 1200, 800)[squeeze]
    return text if len(text) <= most else f"{text[:most]} ..."


def _costs(attempt: Attempt) -> str:
    size = f"{attempt.predict_ms:.0f} ms to predict 1,000 rows, {attempt.model_mb:.3g} MB"
    size += f" ({attempt.embed_ms:.0f} of the ms are in `embed`)" * bool(attempt.embed_ms)
    return f"{attempt.seconds:.1f} s over all folds, {size}" + ", OVER THE LIMITS" * (attempt.excess > 1)


_ENVIRONMENT = Environment(
    loader=PackageLoader(__name__, "."),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters.update(quote=_quote, fence=fence, score=_score, costs=_costs, brief=_brief)
_ENVIRONMENT.globals.update(kinds=KINDS, pretrained=weights.offered, squeeze=0)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(f"{template}.j2").render(values).strip()
