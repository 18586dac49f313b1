"""Keeps an experiment's folder. A trial is in it whole or not at all, which is all that resuming needs."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dsagent.bench import parcels
from dsagent.bench.rows import Row, read_row
from dsagent.bench.trials import Trial
from dsagent.bench.worker import Delivery
from dsagent.runtime.errors import InputError, one_line
from dsagent.runtime.formats.files import write_atomically

BENCH_FORMAT = 1
MANIFEST, ROW, LOCK = "bench.json", "row.json", ".lock"


class Records:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: dict[str, Row] = {}
        """The key is the trial's folder."""
        for file in sorted(path.glob(f"runs/**/{ROW}")):
            try:
                row = Row.model_validate_json(file.read_bytes())
            except ValueError as error:
                raise InputError(f"{file} is damaged ({one_line(error, 80)}). Delete it to run that again.") from None
            self.rows[row.folder] = row

    @classmethod
    @contextmanager
    def open(cls, path: Path, settings: dict[str, Any]) -> Iterator["Records"]:
        """Opens a new experiment, or one that was begun with the same settings."""
        manifest = path / MANIFEST
        if not manifest.exists() and path.exists() and (path.is_file() or {p.name for p in path.iterdir()} - {LOCK}):
            raise InputError(f"{path} already exists, and holds no experiment. Pass another --out.")
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(path / LOCK).acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another experiment is using {path}. Pass another --out.") from None
        with lock:
            earlier = _read_manifest(manifest) if manifest.exists() else settings
            records = cls(path)
            differing = [key for key in settings if earlier.get(key) != settings[key]]
            if differing and records.finished:
                flag, was = f"--{differing[0].replace('_', '-')}", json.dumps(earlier.get(differing[0]))
                raise InputError(f"The runs in {path} had {was} for {flag}. Give the same, or another --out.")
            write_atomically(manifest, json.dumps({"format": BENCH_FORMAT, **settings}, indent=2) + "\n")
            yield records

    @property
    def finished(self) -> dict[str, Row]:
        return {folder: row for folder, row in self.rows.items() if row.status != "failed"}

    def add(self, trial: Trial, delivery: Delivery, data: str) -> Row:
        folder = self.path / trial.folder
        (folder / ROW).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        if delivery.run:
            parcels.unpack(delivery.run, folder)
        self.rows[trial.folder] = row = read_row(trial, folder, data, delivery.error)
        write_atomically(folder / ROW, row.model_dump_json(indent=2) + "\n")
        return row


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        values = dict(json.loads(path.read_bytes()))
        is_newer = values["format"] > BENCH_FORMAT
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} is damaged. Restore it, or pass another --out.") from None
    if is_newer:
        raise InputError(f"{path} was written by a newer dsagent. Upgrade to continue it.")
    return values
