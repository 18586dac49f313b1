"""Writes tables a batch at a time. Text stays text in every format."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from .files import replacing
from .spelling import TEXT

SHEET_ROWS, SHEET_COLUMNS, SHEET_CHARACTERS = 1_048_575, 16_384, 32_767
_FORMULA = re.compile(r"[=@].|[+-](?![\d.,]+(?:[eE][+-]?\d+)?%?$).*\w", re.DOTALL)


def to_csv(table: pd.DataFrame, exact: bool, separator: str = ",", header: bool = True) -> tuple[str, int]:
    """The file's text, and how many cells were quoted so that no spreadsheet runs them as formulas."""
    quoted = 0

    def defuse(cell: object) -> object:
        nonlocal quoted
        if exact or not (isinstance(cell, str) and _FORMULA.match(cell)):
            return cell
        quoted += 1
        return "'" + cell

    table = table.apply(lambda cells: cells.map(defuse) if cells.dtype in (object, TEXT) else cells)
    table = table.rename(columns=defuse) if header else table
    return table.to_csv(index=False, sep=separator, lineterminator="\n", header=header), quoted


def quoting_note(quoted: int, name: str) -> str:
    return (
        f"{quoted} cell(s) of {name} got a leading ' so that no spreadsheet runs them as formulas. "
        "--exact-values leaves them as they are."
    )


def check_format(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write, such as {path / 'predictions.csv'}.")
    if path.suffix.lower() not in (".csv", ".tsv", ".parquet", ".xlsx"):
        raise InputError(f"{path.name} names no format that can be written. End it in .csv, .tsv, .parquet or .xlsx.")


def write_tables(path: Path, batches: Iterable[pd.DataFrame], exact: bool, notes: list[str]) -> None:
    """Writes the format that the extension names. An earlier file stays unless all of the new one is written."""
    check_format(path)
    suffix = path.suffix.lower()
    with replacing(path) as partial:
        if suffix == ".parquet":
            _write_parquet(partial, batches)
        elif suffix == ".xlsx":
            _write_sheet(partial, batches)
        elif quoted := _write_text(partial, batches, exact, "\t" if suffix == ".tsv" else ","):
            notes.append(quoting_note(quoted, path.name))


def _write_text(path: Path, batches: Iterable[pd.DataFrame], exact: bool, separator: str) -> int:
    total = 0
    with path.open("wb") as file:
        for table in batches:
            text, quoted = to_csv(table, exact, separator, header=not file.tell())
            file.write(text.encode())
            total += quoted
    return total


def _write_parquet(path: Path, batches: Iterable[pd.DataFrame]) -> None:
    tables = (pa.Table.from_pandas(table, preserve_index=False) for table in batches)
    table = next(tables)
    with pq.ParquetWriter(path, table.schema) as writer:
        while table is not None:
            writer.write_table(table)
            table = next(tables, None)


def _write_sheet(path: Path, batches: Iterable[pd.DataFrame]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet, row = book.add_worksheet("predictions"), 0
        sheet.freeze_panes(1, 0)
        for table in batches:
            if row + len(table) - bool(row) > SHEET_ROWS or table.shape[1] > SHEET_COLUMNS:
                raise InputError(
                    f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most. Write .csv or .parquet."
                )
            for cells in [list(table.columns)] * (not row) + table.to_numpy(object).tolist():
                for column, cell in enumerate(cells):
                    if isinstance(cell, str) and len(cell) > SHEET_CHARACTERS:
                        raise InputError(f"Row {row} has a text too long for a sheet. Write .csv or .parquet.")
                    (sheet.write_string if isinstance(cell, str) else sheet.write_number)(row, column, cell)
                row += 1
