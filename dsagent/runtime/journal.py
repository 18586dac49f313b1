"""Keeps append-only files of JSON records, which a crash can cut short only in the last line."""

import json
import os
from pathlib import Path
from typing import Any


def append_record(path: Path, record: dict[str, Any]) -> None:
    # ASCII, so that no reader takes a Unicode line separator in a cell for the end of a record.
    line = json.dumps(record).encode() + b"\n"
    with path.open("ab") as file:
        file.write(line)
        file.flush()
        os.fsync(file.fileno())


def read_records(path: Path) -> list[Any]:
    """A last line without its newline is not a record."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def drop_torn_line(path: Path) -> None:
    with path.open("r+b") as file:
        file.truncate(file.read().rfind(b"\n") + 1)
