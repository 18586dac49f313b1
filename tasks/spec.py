"""What the user says about a task. Flags and task.yaml both end up here."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, NonNegativeInt, PositiveInt, ValidationError, field_validator

from dsagent.runtime.errors import InputError, one_line, suggest

Modality = Literal["tabular", "text", "time_series"]
Problem = Literal["classification", "regression"]

GAP = re.compile(r"(\d{1,6})\s*(h|d|w|mo|y)?")
_MARKS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|", "point": ".", "dot": "."}
_AS_FLAGS = {"describe": "description", "text_column": "text_columns", "type": "types"}


class TaskSpec(BaseModel, frozen=True, extra="forbid"):
    """Whatever is left out is inferred from the data."""

    name: str = ""
    description: str = ""
    source: str = ""
    license: str = ""
    modality: Modality | None = None
    problem: Problem | None = None
    target: tuple[str, ...] = ()
    positive_label: str | None = None
    label_separator: str | None = None
    metric: str | None = None
    direction: Literal["higher", "lower"] | None = None
    test: str | None = None
    valid: str | None = None
    sample_submission: str | None = None
    join: tuple[str, ...] = ()
    id_column: str | None = None
    text_columns: tuple[str, ...] = ()
    weight_column: str | None = None
    drop: tuple[str, ...] = ()
    types: dict[str, Literal["number", "category", "text", "date", "id"]] = {}
    trust: tuple[str, ...] = ()
    group_column: str | None = None
    time_column: str | None = None
    gap: str | None = None
    series_column: tuple[str, ...] = ()
    horizon: PositiveInt | None = None
    season: PositiveInt | None = None
    known: tuple[str, ...] = ()
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_line: NonNegativeInt | None = None
    missing: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None

    @field_validator(
        "target", "text_columns", "join", "drop", "trust", "series_column", "known", "missing", mode="before"
    )
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("modality", "problem", "metric", "direction", "date_order", mode="before")
    @classmethod
    def _any_spelling(cls, value: object) -> object:
        return _keyword(value) if isinstance(value, str) and ":" not in value else value

    @field_validator("test", "valid", "sample_submission", mode="before")
    @classmethod
    def _path(cls, value: object) -> object:
        return str(value) if isinstance(value, Path) else value

    @field_validator("types", mode="before")
    @classmethod
    def _pairs(cls, value: object) -> object:
        pairs = [value] if isinstance(value, str) else value
        if not isinstance(pairs, list | tuple):
            return value
        if not all(isinstance(pair, str) and "=" in pair for pair in pairs):
            raise ValueError("write COL=TYPE")
        return dict(pair.rsplit("=", 1) for pair in pairs)

    @field_validator("separator", "decimal", mode="before")
    @classmethod
    def _one_character(cls, value: object) -> object:
        value = _MARKS.get(value.lower(), value) if isinstance(value, str) else value
        if isinstance(value, str) and (len(value) != 1 or value in '"\r\n'):
            raise ValueError("give one character, or its name, such as comma or tab")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("give an encoding such as utf-8, cp1252 or shift_jis") from None
        return value

    @field_validator("gap")
    @classmethod
    def _steps_or_duration(cls, value: str | None) -> str | None:
        if value is not None and not GAP.fullmatch(value):
            raise ValueError("give a number of time steps, or a duration such as 12h, 30d, 2w, 1mo or 1y")
        return value

    @property
    def has_own_metric(self) -> bool:
        return ":" in (self.metric or "")

    @property
    def is_forecast(self) -> bool:
        return (self.modality, self.problem) == ("time_series", "regression")

    def overruled_by(self, other: "TaskSpec") -> "TaskSpec":
        """Remarks on single columns add up; anything else is replaced."""
        added = {"drop": self.drop + other.drop, "trust": self.trust + other.trust, "types": self.types | other.types}
        return self.model_copy(update=other.model_dump(exclude_defaults=True) | added)

    def within(self, folder: Path) -> "TaskSpec":
        """With the files that it names taken as relative to the folder."""
        keys = ["test", "valid", "sample_submission", *(["metric"] if ".py:" in (self.metric or "") else [])]
        paths = {key: str(folder / value) for key in keys if (value := getattr(self, key))}
        return self.model_copy(update={**paths, "join": tuple(f"{folder / join}" for join in self.join)})


def parse_spec(values: dict[str, Any], where: str) -> TaskSpec:
    for key in values:
        if key not in TaskSpec.model_fields:
            raise InputError(f"{where}: unknown key {key!r}. {suggest(key, TaskSpec.model_fields, most=30)}")
    try:
        return TaskSpec(**{key: value for key, value in values.items() if value not in (None, [])})
    except ValidationError as error:
        first = error.errors()[0]
        remedy = first["msg"].removeprefix("Value error, ")
        raise InputError(
            f"{where}: {first['loc'][0]} cannot be {first['input']!r}. {remedy[0].upper()}{remedy[1:]}."
        ) from None


def read_spec(path: Path) -> TaskSpec:
    # These are imported here so that reading a run does without them.
    import yaml

    from dsagent.runtime.formats.files import read_text

    # Web pages bring no-break spaces, and editors bring tabs.
    text = read_text(path)[0].replace(":\u00a0", ": ")
    text = re.sub(r"(?m)^[ \t\u00a0]+", lambda indent: " " * len(indent[0].expandtabs(4)), text)
    try:
        # BaseLoader leaves every scalar a string, so that a column called `no` or `2024` keeps its name.
        node = yaml.compose(text, yaml.BaseLoader)
        loaded = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        reason = one_line(error).replace(' in "<unicode string>",', " at")
        raise InputError(f"{path} is not valid YAML: {reason}. Mend that line.") from None
    if node is None:
        return TaskSpec()
    if not isinstance(loaded, dict):
        raise InputError(f"{path} does not hold keys and values. Write lines such as `target: price`.")
    keys = [_key(key.value) for key, _ in node.value]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"{path} sets {twice[0]!r} twice. Keep one.")
    values = {_key(key): None if value in ("", "~", "null") else value for key, value in loaded.items()}
    return parse_spec(values, str(path)).within(path.parent)


def _key(text: str) -> str:
    return _AS_FLAGS.get(_keyword(text), _keyword(text))


def _keyword(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())
