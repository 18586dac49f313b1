"""Runs a script's `embed(texts)` once for each row, however many folds and scripts then ask for it.

The jobs that compute the vectors get texts and no labels, and no other job can add to them. So this is the
one thing that folds share, and it holds nothing that came from labels.
"""

import contextlib
import hashlib
import io
import json
import time
import uuid
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from dsagent.agents.scripts import syntax
from dsagent.orchestration.evaluation.products import ScriptFailed, unpack
from dsagent.runtime.formats.files import write_atomically
from dsagent.runtime.predictions import BadPredictions
from dsagent.sandbox.base import Sandbox
from dsagent.sandbox.inside import memory
from dsagent.sandbox.inside.names import FEATURES, SCRIPT

PROBE_ROWS, PROBE_CHARACTERS = 200, 15_000


class WouldNotFit(ScriptFailed):
    """A sample has shown that `embed` is too slow for the time there is."""


@dataclass
class _Vectors:
    rows: dict[tuple[object, ...], np.ndarray[Any, Any]] = field(default_factory=dict)
    seconds: float = 0.0
    usable: bool = True
    """False once `embed` has broken the contract. The script then calls it for itself."""
    stored: dict[str, tuple[np.ndarray[Any, Any], float]] = field(default_factory=dict)
    """What the run computed before it was resumed: for the digest of each text, its vector and the seconds it took."""


_KEPT: WeakKeyDictionary[Sandbox, dict[tuple[str, ...], _Vectors]] = WeakKeyDictionary()
"""They live as long as the sandbox, which is to say the run."""
_FOLDERS: WeakKeyDictionary[Sandbox, Path] = WeakKeyDictionary()


def keep_vectors(sandbox: Sandbox, folder: Path) -> None:
    """From here on, vectors are written to the folder as well, and those that it holds are not computed again."""
    _FOLDERS[sandbox], _KEPT[sandbox] = folder, {}


class Vectors:
    def __init__(self, sandbox: Sandbox, code: str, columns: list[str]) -> None:
        self._sandbox, self._code, self._columns = sandbox, syntax.embedding_code(code), columns
        kept, key = _KEPT.setdefault(sandbox, {}), (self._code, *columns)
        self._folder = _FOLDERS[sandbox] / _digest(key) if sandbox in _FOLDERS else None
        if key not in kept:
            kept[key] = _Vectors(stored=_read(self._folder) if self._folder else {})
        self._kept = kept[key]

    @property
    def ms(self) -> float:
        """The milliseconds that 1,000 new rows take."""
        return 1e6 * self._kept.seconds / max(1, len(self._kept.rows)) if self._applies else 0.0

    def file(self, features: pd.DataFrame, seconds: float) -> bytes | None:
        """Returns a file with the vectors of these rows alone, in their order."""
        self.compute(features, seconds)
        if not self._applies:
            return None
        buffer = io.BytesIO()
        np.save(buffer, np.array([self._kept.rows[key] for key in memory.keys(features[self._columns])]))
        return buffer.getvalue()

    def compute(self, features: pd.DataFrame, seconds: float, later_rows: int = 0, sample_only: bool = False) -> None:
        """Gives up after a sample, if that shows that these rows and so many later ones would take too long."""
        if not self._applies:
            return
        deadline, texts = time.monotonic() + seconds, features[self._columns].drop_duplicates()
        for key in memory.keys(texts) if self._kept.stored else ():
            if found := self._kept.stored.pop(_digest(key), None):
                self._kept.rows[key] = found[0]
                self._kept.seconds += found[1]
        texts = texts[[key not in self._kept.rows for key in memory.keys(texts)]]
        if not self._kept.rows and len(texts) > 2 * PROBE_ROWS:
            texts = texts.sample(frac=1, random_state=0)
            characters = texts.head(PROBE_ROWS).map(lambda text: len(str(text))).sum(axis=1).cumsum()
            count = max(8, int((characters < PROBE_CHARACTERS).sum()))
            self._run(texts.head(count), seconds)
            texts = texts.iloc[count:].sort_index()
        if texts.empty or not self._applies:
            return
        # A sample is padded more and warmed up less than the rest will be.
        haste = 0.7 if len(self._kept.rows) <= PROBE_ROWS else 1.0
        needed = haste * self.ms * (len(texts) + later_rows) / 1e6
        if needed > deadline - time.monotonic():
            raise WouldNotFit("timeout", f"Too slow: `embed` would take {needed:.0f} seconds, and has {seconds:.0f}.")
        if not sample_only:
            self._run(texts, deadline - time.monotonic())

    @property
    def _applies(self) -> bool:
        return bool(self._code and self._columns and self._kept.usable)

    def _run(self, texts: pd.DataFrame, seconds: float) -> None:
        files = {SCRIPT: self._code.encode(), FEATURES: texts.to_parquet(index=False)}
        outcome = self._sandbox.run("embed", files, seconds)
        if outcome.status == "timeout":
            raise ScriptFailed("timeout", f"Too slow: `embed` was stopped after {max(0, seconds):.3g} seconds.")
        try:
            vectors, _, took = unpack(outcome.product)
        except BadPredictions:
            vectors, took = np.empty(0), 0.0
        width = len(next(iter(self._kept.rows.values()), vectors.T))
        self._kept.usable = vectors.dtype.kind == "f" and vectors.shape == (len(texts), width)
        if self._kept.usable:
            self._kept.rows.update(zip(memory.keys(texts), vectors, strict=True))
            self._kept.seconds += took
            if self._folder:
                np.savez(file := io.BytesIO(), texts=list(map(_digest, memory.keys(texts))), vectors=vectors, took=took)
                # Without the file, a resumed run is only slower.
                with contextlib.suppress(OSError):
                    write_atomically(self._folder / f"{uuid.uuid4().hex}.npz", file.getvalue())


def _digest(parts: tuple[object, ...]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _read(folder: Path) -> dict[str, tuple[np.ndarray[Any, Any], float]]:
    """A damaged file is passed over."""
    stored: dict[str, tuple[np.ndarray[Any, Any], float]] = {}
    for path in folder.glob("*.npz"):
        with contextlib.suppress(OSError, ValueError, LookupError, EOFError, zipfile.BadZipFile), np.load(path) as file:
            texts, vectors, took = file["texts"].tolist(), file["vectors"], float(file["took"])
            stored |= {text: (vector, took / len(texts)) for text, vector in zip(texts, vectors, strict=True)}
    return stored
