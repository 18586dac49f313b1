"""From a workbook to cells: xlsx, xls, xlsb or ods. A formula gives the value that it last had."""

import re
import zipfile
from dataclasses import dataclass
from datetime import date, datetime
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ..errors import InputError, one_line, suggest
from .dialect import Dialect, check_shape
from .grid import Block
from .packing import DAMAGE
from .spelling import spelt_value

_CELL = re.compile(rb"""<(?:\w+:)?c(?=[^>]*?\sr=["']([A-Z]+)(\d+))(?:(?=[^>]*?\ss=["'](\d+)))?[^>]*+(?<!/)>(?!</)""")
"""Matches a cell of an xlsx file that holds something, and captures its column, its row and its style."""
_TYPES: list[tuple[set[type], Any]] = [
    ({float, int}, pa.float64()),
    ({bool}, pa.bool_()),
    ({date, datetime}, pa.timestamp("us")),
]


@dataclass(frozen=True)
class Sheet:
    values: NDArray[np.object_]
    percents: NDArray[np.bool_]
    """Marks the numbers that are shown as percentages. They are given as that text, as a CSV file has them."""

    @property
    def has_fractions(self) -> bool:
        """If it stores none as numbers, they may be text with any decimal mark."""
        return any(isinstance(value, float) and value % 1 for value in self.values.flat)

    def block(self) -> Block:
        height, width = self.values.shape
        columns = [pa.array(map(_text, column), pa.large_string()) for column in self.values.T]
        return Block(np.arange(1, height + 1), np.full(height, width), columns)

    def typed(self, lines: NDArray[np.int64], at: int, texts: Any) -> Any:
        """Gives a column of the table its type back, if all of its values have one."""
        kinds = {type(value) for value in self.values[lines - 1, at] if value != ""}
        kind = next((kind for allowed, kind in _TYPES if kinds and kinds <= allowed), None)
        return pc.if_else(pc.equal(texts, ""), None, texts).cast(kind) if kind else texts


def read_sheet(file: Path, path: Path, dialect: Dialect, notes: list[str]) -> Sheet:
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheet, marked = _load(book, file, path, _choose(book, file, path, dialect, notes))
            values = np.array(sheet.to_python(skip_empty_area=False), dtype=object, ndmin=2)
    except (CalamineError, ElementTree.ParseError, KeyError, *DAMAGE) as error:
        raise InputError(f"{path} cannot be read as a workbook ({one_line(error, 120)}). Save it as CSV.") from None
    percents = np.zeros(values.shape, bool)
    for row, column in marked:
        if row < len(values) and column < values.shape[1] and type(values[row, column]) in (float, int):
            values[row, column], percents[row, column] = f"{values[row, column] * 100:.13g}%", True
    merged = [(start, end) for start, end in sheet.merged_cell_ranges or () if np.less(start, values.shape).all()]
    starts = {start for start, _ in merged}
    for (top, left), (bottom, right) in merged:
        # A title or a heading is not spread sideways. A row of data has numbers of its own beside the merged cells.
        is_data = any(not isinstance(value, str) and (top, at) not in starts for at, value in enumerate(values[top]))
        values[top : bottom + 1, left : (right if is_data else left) + 1] = values[top, left]
    return Sheet(values, percents)


def _load(book: CalamineWorkbook, file: Path, path: Path, name: str) -> tuple[CalamineSheet, list[tuple[int, int]]]:
    """Also finds the percentages. Calamine reads no styles, and makes room for every cell up to the farthest."""
    cells, styles = _xlsx_cells(file, name)
    letters = {text: reduce(lambda n, letter: n * 26 + letter - 64, text, 0) for text in {cell[0] for cell in cells}}
    where, fix = f"The sheet {name!r} of {path}", "Clear the cells outside the table, or name another with --sheet."
    if cells:
        lowest, widest = max(cells, key=lambda cell: int(cell[1])), max(cells, key=lambda cell: letters[cell[0]])
        far = " and ".join(dict.fromkeys((cell[0] + cell[1]).decode() for cell in (lowest, widest)))
        check_shape(f"{where}, which reaches {far},", int(lowest[1]), letters[widest[0]], len(cells), fix)
    sheet = book.get_sheet_by_name(name)
    if sheet.end and not cells:
        check_shape(where, sheet.end[0] + 1, sheet.end[1] + 1, file.stat().st_size, fix)
    return sheet, [(int(row) - 1, letters[column] - 1) for column, row, style in cells if (style or b"0") in styles]


def _xlsx_cells(file: Path, name: str) -> tuple[list[tuple[bytes, bytes, bytes]], set[bytes]]:
    """Returns the filled cells of a sheet and the styles that show a percentage, or nothing for other formats."""
    if not zipfile.is_zipfile(file):
        return [], set()
    with zipfile.ZipFile(file) as archive:

        def found(part: str, tags: str) -> list[dict[str, str]]:
            root = ElementTree.fromstring(archive.read(part) if part in archive.namelist() else "<none/>")
            return [{key.rpartition("}")[2]: v for key, v in tag.items()} for tag in root.iterfind(tags)]

        ids = [tag["id"] for tag in found("xl/workbook.xml", ".//{*}sheet") if tag["name"] == name]
        parts = [tag["Target"] for tag in found("xl/_rels/workbook.xml.rels", "*") if tag["Id"] in ids]
        codes = {tag["numFmtId"]: tag["formatCode"] for tag in found("xl/styles.xml", "{*}numFmts/*")}
        # A quoted or escaped sign is only a label. 9 and 10 are the built-in percentages.
        percent = {
            key for key, code in ({"9": "%", "10": "%"} | codes).items() if "%" in re.sub(r'".*?"|\\.', "", code)
        }
        styles = found("xl/styles.xml", "{*}cellXfs/*")
        xml = archive.read("xl/" + parts[0].removeprefix("/").removeprefix("xl/")) if parts else b""
    return _CELL.findall(xml), {b"%d" % at for at, style in enumerate(styles) if style.get("numFmtId") in percent}


def _choose(book: CalamineWorkbook, file: Path, path: Path, dialect: Dialect, notes: list[str]) -> str:
    names = book.sheet_names
    if dialect.sheet:
        by_number = names[int(dialect.sheet) - 1 :][:1] if dialect.sheet.isdecimal() and int(dialect.sheet) else []
        if found := [name for name in names if name.casefold() == dialect.sheet.casefold()] or by_number:
            return found[0]
        if dialect.binding:
            raise InputError(f"{path} has no sheet {dialect.sheet!r}. {suggest(dialect.sheet, names)}")
    if len(names) == 1:
        return names[0]
    fits = {}
    for about in book.sheets_metadata:
        if (sheet := _load(book, file, path, about.name)[0]).height:
            known = max(dialect.known(map(_text, row)) for row in islice(sheet.iter_rows(), 50))
            fits[about.name] = (known, about.visible == SheetVisibleEnum.Visible, sheet.height > 10)
    best = max(fits, key=fits.__getitem__, default=names[0])
    if others := [name for name in fits if name != best]:
        notes.append(f"read the sheet {best!r}, and not {', '.join(map(repr, others[:8]))}; --sheet names another")
    return best


def _text(value: object) -> str:
    if isinstance(value, float):
        # A sheet has no whole numbers, and shows 15 digits.
        return f"{value:.15g}" if abs(value) < 1e15 else f"{value:.0f}"
    return spelt_value(value)
