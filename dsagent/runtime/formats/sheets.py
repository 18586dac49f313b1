"""From a workbook to cells: xlsx, xls, xlsb or ods. A formula gives the value that it last had."""

from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ..errors import InputError, one_line, suggest
from .dialect import Dialect, Line


def sheet_lines(file: Path, path: Path, dialect: Dialect, notes: list[str]) -> tuple[Iterator[Line], bool]:
    """Also whether it stores fractions as numbers. If not, they may be text with any decimal mark."""
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            name = _choose(book, path, dialect, notes)
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook ({one_line(error, 120)}). Save it as CSV.") from None
    has_fractions = any(isinstance(value, float) and value % 1 for row in rows for value in row)
    return ((number, list(map(_text, row))) for number, row in enumerate(rows, 1)), has_fractions


def _choose(book: CalamineWorkbook, path: Path, dialect: Dialect, notes: list[str]) -> str:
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
        if (sheet := book.get_sheet_by_name(about.name)).height:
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
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).strip()
