"""Reads a stored case or track record, and says what is wrong with one that cannot be read."""

import re
from typing import Any, TypeVar

from pydantic import ValidationError

from dsagent.casebank.case import CASE_FORMAT, Case
from dsagent.casebank.track import TRACK_FORMAT, TrackRecord
from dsagent.runtime.errors import InputError

R = TypeVar("R", Case, TrackRecord)

_SAFE_ID = re.compile(r"\w[\w .+-]{0,99}")


def parse_case(values: Any, where: str) -> Case:
    return _parse(Case, "case", CASE_FORMAT, values, where)


def parse_track(values: Any, where: str) -> TrackRecord:
    return _parse(TrackRecord, "track record", TRACK_FORMAT, values, where)


def is_safe_id(name: str) -> bool:
    """Whether an id can name a file without leaving its folder."""
    return bool(_SAFE_ID.fullmatch(name)) and len(name.encode()) <= 200


def _parse(kind: type[R], noun: str, newest: int, values: Any, where: str) -> R:
    written = str(values.get("format")) if isinstance(values, dict) else ""
    if re.fullmatch(r"\d{1,9}(\.\d+)?", written) and float(written) > newest:
        raise InputError(f"{where} was written by a newer dsagent. Upgrade to read it.")
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise InputError(f"{where} is not a valid {noun} ({cause}). Correct or remove it.") from None
