"""Turns texts into the embeddings by which cases are found."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from dsagent.casebank.hub import fetch_model
from dsagent.runtime.errors import InputError, one_line

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
SAMPLE_BYTES = 16_000_000


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    def embed(self, texts: list[str]) -> list[list[float]]: ...


class SentenceEmbedder:
    """Loads on first use, since listing and showing cases need no vectors."""

    def __init__(self, say: Callable[[str], None], name: str = DEFAULT_EMBEDDER, folder: Path | None = None) -> None:
        self.name = name
        self._say, self._folder = say, folder

    def embed(self, texts: list[str]) -> list[list[float]]:
        vectors: list[list[float]] = self._model.encode(texts, show_progress_bar=False).tolist()
        return vectors

    def fetch(self) -> Path:
        """Finds or downloads the files, without the seconds that loading them takes."""
        return self._folder or fetch_model(
            self.name, lambda size: self._say(f"Downloading the embedder {self.name} ({size}), once.")
        )

    @cached_property
    def _model(self) -> Any:
        folder = self.fetch()
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            return SentenceTransformer(str(folder), device="cpu")
        except Exception as error:
            raise InputError(
                f"Cannot load the embedder {self.name!r} ({one_line(error, 160)}). "
                "Give --embedder a sentence-transformers model with safetensors weights."
            ) from None


def identify(choice: str) -> tuple[str, Path | None]:
    """Returns an embedder's name and its folder, if any. A folder is named by its files, as paths differ by machine."""
    folder = Path(choice).expanduser()
    if not choice.strip():
        raise InputError("--embedder is empty. Give a model's name on Hugging Face, or a folder.")
    if not folder.is_dir():
        if choice.startswith((".", "~")) or folder.is_absolute():
            raise InputError(f"There is no folder {choice}. Give --embedder a folder, or a name on Hugging Face.")
        return choice, None
    weights = sorted(path for pattern in ("*.safetensors", "*.bin") for path in folder.rglob(pattern))
    if not weights:
        raise InputError(f"{choice} holds no model's weights. Give --embedder a saved sentence-transformers model.")
    digest = hashlib.sha256()
    for path in weights:
        with path.open("rb") as file:
            # Reading gigabytes would hold up every command, and training changes the ends of the file too.
            digest.update(file.read(SAMPLE_BYTES))
            file.seek(max(0, path.stat().st_size - SAMPLE_BYTES))
            digest.update(file.read())
    return f"folder:{digest.hexdigest()[:12]}", folder
