"""Turns bytes into text, and writes files that are never seen half done."""

import codecs
import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from ..errors import InputError
from .dialect import LONGEST_LINE

_SAMPLE = 1 << 16
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# With Cyrillic or East Asian code pages to choose from, the library takes some valid UTF-8 for them.
_WESTERN = ["cp1252", "latin_1"]
_UNREADABLE = "\udfff"
codecs.register_error("dsagent.mark", lambda error: (_UNREADABLE, getattr(error, "end", 0)))
_SIGNATURES = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x1f\x8b": "compressed",
}


def read_text(path: Path) -> tuple[str, str]:
    """The file's text, and the encoding that it was in."""
    start = first_bytes(path)
    if what := next((what for signature, what in _SIGNATURES.items() if start.startswith(signature)), None):
        raise InputError(f"{path} is {what}, not plain text. Save it as text.")
    encoding = encoding_of(path)
    return "".join(text_pieces(path, encoding, path, _SAMPLE)), encoding


def encoding_of(path: Path, expected: str | None = None) -> str:
    """A file that is `expected` in some encoding may still be Unicode. If nothing fits, decoding names the line."""
    choices = _UNICODE if expected else _UNICODE + _WESTERN
    found = charset_normalizer.from_bytes(telling_lines(path), threshold=0.5, cp_isolation=choices).best()
    return codecs.lookup(found.encoding).name if found else expected or "utf-8"


def telling_lines(path: Path) -> bytes:
    """The first lines that are not plain ASCII. The others read alike in every encoding, and would drown these."""
    sample = b""
    with path.open("rb") as file:
        while len(sample) <= _SAMPLE and (piece := file.read(_SAMPLE) + file.readline(LONGEST_LINE)):
            if not piece.isascii() or b"\0" in piece:
                sample += b"".join(line for line in piece.splitlines(True) if not line.isascii() or b"\0" in line)
    # In all of our encodings, a character ends where a group of four bytes ends in a space, a mark or a NUL.
    ends = (end for end in range(_SAMPLE, 0, -4) if sample[end - 1] < ord("0"))
    return sample[: next(ends, 0)] if len(sample) > _SAMPLE else sample


def text_pieces(file: Path, encoding: str, path: Path, size: int) -> Iterator[str]:
    """Yields whole lines, about `size` characters at a time, with "\\n" for any line end. Errors name `path`."""
    fix, line = "Save the file as UTF-8, or for a table pass --encoding, such as --encoding cp1252.", 1
    faults = {_UNREADABLE: f"has a byte that is not {encoding}", "\0": "holds a NUL, which is no text"}
    with contextlib.suppress(UnicodeError), file.open(encoding=encoding, errors="dsagent.mark") as stream:
        while text := stream.read(size):
            text += (rest := stream.readline(LONGEST_LINE + 1))
            for mark, fault in faults.items():
                if (at := text.find(mark)) >= 0:
                    raise InputError(f"{path}, line {line + text.count(chr(10), 0, at)} {fault}. {fix}")
            line += text.count("\n")
            if len(rest) > LONGEST_LINE:
                raise InputError(f"{path}, line {line}: over the limit of {LONGEST_LINE:,} characters. Cut it.")
            # Files that were joined end to end bring a byte order mark each.
            yield text.removeprefix("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")
        return
    raise InputError(f"{path} is not text in {encoding}. {fix}")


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
