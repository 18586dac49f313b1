"""picture.json: what the report draws of a finished model."""

from pydantic import BaseModel

PICTURE = "picture.json"


class Confusion(BaseModel, frozen=True):
    labels: list[str]
    counts: list[list[int]]
    """A row for each actual class, and a column for each predicted one."""


class Line(BaseModel, frozen=True):
    """One series of a forecast, as pairs of step and value."""

    name: str
    past: list[tuple[float, float]]
    actual: list[tuple[float, float]]
    predicted: list[tuple[float, float]]
    times: tuple[str, str]
    """Of the first step and the last."""


class Picture(BaseModel, frozen=True):
    target: str
    """The first, if there are several."""
    rows: str
    """Which rows it shows."""
    confusion: Confusion | None = None
    points: list[tuple[float, float]] = []
    """Actual and predicted."""
    lines: list[Line] = []
    columns: list[tuple[str, float]] | None = None
    """Each one's share of how far the predictions move when it is shuffled. None if that was not measured."""
