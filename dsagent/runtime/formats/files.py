"""Reads text whatever its encoding, and writes files that are never seen half done."""

import codecs
import contextlib
import os
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import charset_normalizer

from ..errors import InputError
from .dialect import LONGEST_LINE

_PIECE = 4 << 20
_SIGNATURES = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x1f\x8b": "compressed",
}


def read_text(path: Path) -> tuple[str, str]:
    """The file's text, and the encoding that it was in."""
    lines, encoding = read_lines(path)
    return "".join(lines), encoding


def read_lines(
    path: Path, encoding: str | None = None, binding: bool = True, shown: Path | None = None
) -> tuple[Iterator[str], str]:
    """Reads the text a line at a time. An encoding that is not binding gives way to Unicode. Errors name `shown`."""
    start, shown = first_bytes(path), shown or path
    for signature, what in _SIGNATURES.items():
        if start.startswith(signature):
            raise InputError(f"{shown} is {what}, not plain text. Save it as text.")
    if not (encoding and binding):
        found = _sniff(path)
        encoding = found if found.startswith("utf") else encoding or found
    return _lines(path, encoding, shown), encoding


def first_bytes(path: Path) -> bytes:
    try:
        if path.is_fifo():
            raise InputError(f"{path} is a pipe, which cannot be read twice. Save it as a file.")
        with path.open("rb") as file:
            return file.read(512)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None


def _lines(path: Path, encoding: str, shown: Path) -> Iterator[str]:
    with contextlib.suppress(UnicodeError), path.open(encoding=encoding, newline="") as file:
        for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), ""), 1):
            if "\0" in line:
                raise InputError(
                    f"{shown} is not text: line {number} holds a NUL. Save it as UTF-8, or for a table pass --encoding."
                )
            if len(line) > LONGEST_LINE:
                raise InputError(f"{shown}, line {number}: over the limit of {LONGEST_LINE:,} characters. Cut it.")
            # Files that were joined end to end bring a byte order mark each.
            yield line.removeprefix("\ufeff").removesuffix("\x1a")
        return
    raise InputError(f"{shown} is not text in {encoding}. Save it as UTF-8, or for a table pass --encoding.")


def _sniff(path: Path) -> str:
    """UTF-8 if the whole file is, and otherwise a guess from the first piece that is not."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        while piece := file.read(_PIECE) + file.readline(_PIECE):
            with contextlib.suppress(UnicodeDecodeError):
                if "\0" not in decoder.decode(piece, final=not file.peek()):
                    continue
            return _encoding_of(piece)
    return "utf-8"


def _encoding_of(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    matches = charset_normalizer.from_bytes(data)
    best = matches.best()
    # A few accents fit many code pages equally well, and the Western one is by far the likeliest.
    if best is None or any("cp1252" in m.could_be_from_charset and m.chaos <= best.chaos for m in matches):
        return "cp1252"
    return best.encoding


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
