"""Packs folders into bytes, for machines that share no disk."""

import hashlib
import io
import zipfile
from pathlib import Path

from dsagent.orchestration.runs.transcript import refuse_links


def pack(folder: Path) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name, path in _files(folder).items():
            archive.write(path, name)
    return buffer.getvalue()


def unpack(parcel: bytes, folder: Path) -> Path:
    folder.mkdir(parents=True)
    with zipfile.ZipFile(io.BytesIO(parcel)) as archive:
        archive.extractall(folder)
    return folder


def digest(folder: Path) -> str:
    whole = hashlib.sha256()
    for name, path in _files(folder).items():
        with path.open("rb") as file:
            whole.update(ascii(name).encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def _files(folder: Path) -> dict[str, Path]:
    """Hidden files and Python's caches are left out."""
    named = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    files = {
        name.as_posix(): path
        for name, path in named.items()
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }
    refuse_links(folder, files.values())
    return files
