"""From delimited text to cells. Arrow parses it, once the quotation marks are known to be sound."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import multimode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..errors import InputError
from .dialect import LONGEST_CELL, Dialect, check_shape
from .grid import NUMBER, Block

SEPARATORS = ",;\t|"
OPENING = 100_000
"""So many characters decide how the rest is read."""
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'


def separator_of(opening: str, dialect: Dialect) -> str:
    if dialect.separator and dialect.binding:
        return dialect.separator
    if declared := re.match(r'"?sep=(.)"?\s', opening):
        return declared[1]

    def fit(separator: str) -> tuple[int, float, int]:
        rows = _first_rows(opening, separator)
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
        known = max(map(dialect.known, rows[:10]), default=0)
        return (known, round(count / len(rows), 2), width) if width > 1 else (known, 0, 0)

    fits = {separator: fit(separator) for separator in (dialect.separator or "") + SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    # Spaces are common within cells, so they count only where nothing else does and every line agrees.
    if not any(fits[best]) and fit(" ")[1] == 1:
        return " "
    return best if any(fits[best]) else ","


def split(path: Path, pieces: Iterable[str], separator: str, opening: str, notes: list[str]) -> Iterator[Block]:
    rows = _first_rows(opening, separator) or [[""]]
    line, width, stray, asides = 1, max(multimode(map(len, rows))), _stray_ending(rows), 0
    has_quotes = separator != "\t" or not _is_unquoted(opening.split("\n")[:-1])
    if separator == " ":
        pieces = (re.sub(r'(?m)("[^"]*")|^ +| +$| +(?= )', r"\1", text) for text in pieces)
    for text in _whole_rows(pieces, separator) if has_quotes else pieces:
        if text is None:
            raise InputError(
                f"{path}, line {line}: a quotation mark opens a cell and none closes it, or the cell is over the "
                f'limit of {LONGEST_CELL:,} characters. Remove the mark, or write the cell as "5"" nail".'
            )
        if stray:
            text, count = re.subn(rf'(?m){stray}{{2}}[^{stray}\n"][^{re.escape(separator)}\n"]*$', "", text)
            text, asides = re.sub(rf"(?m){stray}+$", "", text), asides + count
        block, spans = _parse(path, text, line, separator, has_quotes, width)
        physical = text.split("\n") if spans.any() else []
        for start, span in zip(block.lines[spans > 0], spans[spans > 0], strict=True):
            if _are_rows(physical[start - line : start - line + span + 1], separator, width):
                raise InputError(
                    f"{path}, line {start}: a lone quotation mark joins the rows up to line {start + span} into one "
                    'cell. Remove it and the one on that line, or write each as """" in place of ".'
                )
        line += len(spans) + int(spans.sum())
        yield block
    if stray:
        notes.append(f"dropped the stray {stray!r} at the end of the lines")
    if asides:
        notes.append(f"dropped what was typed beyond the stray {stray * 2!r} on {asides} line(s)")


def _first_rows(opening: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(opening[:OPENING]), delimiter=separator, skipinitialspace=True)
    return [row for row in islice(rows, 200) if row]


def _whole_rows(pieces: Iterable[str], separator: str) -> Iterator[str | None]:
    """Cuts the text between rows, and never within quotation marks. None stands for a row that does not end."""
    inner, rest = f"[^{re.escape(separator)}\n]", ""
    rows = re.compile(rf'(?:(?:[^"\n]++|(?<!{inner}){_QUOTED} *(?!{inner})|(?<={inner})")*+\n)*+')
    for piece in pieces:
        text = rest + piece + "\n" * (not piece.endswith("\n"))
        if '"' in text and (f'{separator} "' in text or '  "' in text or '\n "' in text):
            text = re.sub(rf"(?<!{inner}) *({_QUOTED})", r"\1", text)
        end = found.end() if '"' in text and (found := rows.match(text)) else len(text)
        if end:
            yield text[:end]
        if len(rest := text[end:]) > 2 * LONGEST_CELL:
            break
    if rest:
        yield None


def _parse(path: Path, text: str, line: int, separator: str, has_quotes: bool, width: int) -> tuple[Block, Any]:
    """Also returns how many line ends each row has within its cells."""
    data, ends, longer = pa.py_buffer(b"\n" + text.encode()), text.count("\n"), list[int]()
    check_shape(path, ends, width, len(text))
    # Arrow fills an empty line with blanks and a short one with nulls, so a spare column tells the two apart.
    table = pyarrow.csv.read_csv(
        data,
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(width + 1)))
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=has_quotes and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            pad_short_rows=True,
            invalid_row_handler=lambda row: longer.append(row.actual_columns) or "skip",  # type: ignore[func-returns-value]
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, default_column_type=pa.large_string()),
    )[1:]
    if longer:
        return _parse(path, text, line, separator, has_quotes, max(longer))
    columns, spans = [column.combine_chunks() for column in table.columns], np.zeros(len(table), int)
    widths = np.full(len(table), len(columns)) - sum(np.asarray(c.is_null()) for c in columns if c.null_count)
    columns = [column.fill_null("") if column.null_count else column for column in columns]
    if len(table) < ends:
        spans = np.sum([pc.count_substring(column, "\n").to_numpy() for column in columns], axis=0)
    if len(spare := np.flatnonzero(widths > width)):
        widths[spare[np.all([pc.equal(cells.take(spare), "").to_numpy(False) for cells in columns], axis=0)]] = 0
    lines = line + np.arange(len(table)) + spans.cumsum() - spans
    return Block(lines, widths, list(map(_stripped, columns))), spans


def _stripped(cells: Any) -> Any:
    """Most columns hold no space at all, which is much quicker to see. As signed bytes, all spaces are 32 or less."""
    return pc.utf8_trim_whitespace(cells) if np.frombuffer(cells.buffers()[2], np.int8).min(initial=33) <= 32 else cells


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines of one row would be rows themselves, if its quotation marks were ditto or inch marks."""
    rows = [cells for line in lines if len(cells := line.split(separator)) == width]
    if width < 2 or len(rows) < max(2, 0.8 * sum(map(bool, lines))):
        return False
    has_numbers = any(all(NUMBER.fullmatch(cell.strip()) for cell in column) for column in zip(*rows, strict=True))
    return has_numbers or len(rows) > 9 or ('"' in rows[0] and '"' in rows[-1])


def _stray_ending(rows: list[list[str]]) -> str:
    """A spreadsheet that took the file's separator for text pads the lines with its own."""
    mark = rows[0][-1].rstrip()[-1:]
    return mark if mark in (",", ";") and sum(row[-1].rstrip().endswith(mark) for row in rows) > len(rows) / 2 else ""


def _is_unquoted(lines: list[str]) -> bool:
    """Many programs write tabs between cells, and leave a quotation mark in a cell as it is."""
    if len({line.count("\t") for line in lines if line.strip()}) > 1:
        return False
    quoted = (cell for line in lines for cell in map(str.strip, line.split("\t")) if cell.startswith('"'))
    return any(not re.fullmatch(_QUOTED, cell) for cell in quoted)
