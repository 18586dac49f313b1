"""Keeps the files of a run. Each is written whole, before the message that names it."""

import io
import itertools
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from dsagent.agents.history import History
from dsagent.orchestration.runs import transcript
from dsagent.orchestration.runs.result import Result, Status, summarise_run
from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.files import write_atomically


def choose_folder(out: Path | None, name: str) -> Path:
    """Returns a folder that can be used without overwriting anything. It is not made yet."""
    if out is None:
        stem = f"{datetime.now():%Y%m%d-%H%M%S}-" + re.sub(r"\W+", "-", name).strip("-")[:40]
        names = (Path("runs", stem + (f"-{n}" if n > 1 else "")) for n in itertools.count(1))
        out = next(path for path in names if not path.exists())
    _check_free(out)
    return out


def _check_free(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(child.name != transcript.LOCK for child in path.iterdir())):
        raise InputError(f"{path} already exists and is not an empty folder. Pass another --out.")
    parent = next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"Cannot write the run inside {parent}. Pass another --out.")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.transcript = path / transcript.NAME
        self.ledger = path / ".ledger.jsonl"
        self.vectors = path / ".vectors"
        self.views: list[Callable[[Path, History, Result], None]] = []
        """Each writes a further file that follows from the transcript."""

    @classmethod
    @contextmanager
    def create(cls, path: Path) -> Iterator["RunFolder"]:
        """Makes the folder and keeps it locked."""
        with cls._locked(path, "Pass another --out.") as folder:
            _check_free(path)
            yield folder

    @classmethod
    @contextmanager
    def reopen(cls, path: Path) -> Iterator["RunFolder"]:
        """Locks an existing run's folder, so that its transcript can be carried on."""
        transcript.refuse_links(path, path.rglob("*"))
        with cls._locked(path, "Try again when it is free.") as folder:
            if (text := transcript.current_text(folder.transcript).encode()) != folder.transcript.read_bytes():
                folder.write(transcript.NAME, text)
            for leftover in path.rglob(".*.partial"):
                leftover.unlink()
            yield folder

    @classmethod
    @contextmanager
    def _locked(cls, path: Path, remedy: str) -> Iterator["RunFolder"]:
        # A reader holds it for a moment, to see whether the run is live.
        lock = FileLock(path / transcript.LOCK, timeout=0.5)
        try:
            path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"Another run is using {path}. {remedy}") from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. {remedy}") from None
        try:
            yield cls(path)
        finally:
            lock.release()

    def history(self) -> History:
        return History(transcript.read(self.transcript))

    def write(self, name: str, content: bytes | str) -> str:
        write_atomically(self.path / name, content)
        return name

    def publish(self, history: History, status: Status, error: str | None = None) -> Result:
        """Brings the files that follow from the transcript up to date, so that a stopped run has them too."""
        if history.best:
            self.write("solution.py", history.best.code)
        result = summarise_run(history, status, error)
        for view in self.views:
            view(self.path, history, result)
        self.write("result.json", result.model_dump_json(indent=2) + "\n")
        return result

    def save_attempt(self, number: int, code: str, predictions: pd.DataFrame, models: list[bytes]) -> None:
        self.write(f"attempts/{number}/solution.py", code)
        self.write(f"attempts/{number}/validation.parquet", predictions.to_parquet())
        for fold, model in enumerate(models):
            self.write(f"attempts/{number}/models/{fold:02}.pkl", model)

    def save_blend(self, predictions: pd.DataFrame) -> None:
        self.write("attempts/blend/validation.parquet", predictions.to_parquet())

    def validation_predictions(self, number: int | None) -> pd.DataFrame:
        """Returns an attempt's out-of-fold predictions, or the ensemble's if `number` is None."""
        path = self.path / f"attempts/{'blend' if number is None else number}/validation.parquet"
        return pd.read_parquet(io.BytesIO(path.read_bytes()))

    def fold_models(self, number: int) -> list[bytes]:
        return [(self.path / name).read_bytes() for name in self.fold_model_names(number)]

    def fold_model_names(self, number: int) -> list[str]:
        return sorted(
            path.relative_to(self.path).as_posix() for path in self.path.glob(f"attempts/{number}/models/*.pkl")
        )

    def drop_fold_models(self) -> None:
        """Deletes the models of the folds and the vectors of the texts, which a finished run no longer needs."""
        for folder in (*self.path.glob("attempts/*/models"), *self.path.glob(self.vectors.name)):
            shutil.rmtree(folder)
