"""Says what was converted in reading a table, and which columns may have been misread."""

import re
from collections import defaultdict

import pandas as pd

from dsagent.runtime.errors import listed
from dsagent.runtime.formats.reading import Table
from dsagent.runtime.schema.column import CURRENCY, Column, is_missing, to_numbers
from dsagent.runtime.schema.dates import look_like_dates
from dsagent.runtime.schema.inference import FEW_VALUES

_SAMPLE, _NAMED = 20_000, 5
_STAND_INS = ("-99", "-200", "-999", "-9999", "-99999", "9999", "99999", "999999")
"""Numbers that often mean that there is none."""


def remarks(table: Table, columns: list[Column], stated: set[str]) -> list[str]:
    """The type of a column in `stated` is the user's own choice."""
    converted, doubts = defaultdict[str, list[str]](list), list[str]()
    for column in columns:
        if column.type not in ("number", "category"):
            continue
        cells = table.cells[column.name].head(_SAMPLE)
        distinct = cells[cells != ""].drop_duplicates()
        if column.type == "number":
            for what in _conversions(distinct, column, table):
                converted[what].append(column.name)
            doubts += _number_doubts(cells, distinct, column)
        elif column.name not in stated:
            doubts += _category_doubts(cells[~is_missing(cells)], column.name)
    told = [f"Converted {what}: {listed(names, _NAMED)}." for what, names in converted.items()]
    more = [f"{len(doubts) - _NAMED} more columns may have been misread in such ways."] * (len(doubts) > _NAMED)
    return told + doubts[:_NAMED] + more


def _conversions(distinct: "pd.Series[str]", column: Column, table: Table) -> list[str]:
    text, stated = "\n".join(distinct), table.dialect.decimal
    other = ".,".replace(column.decimal, "")
    marks = sorted(distinct[is_missing(distinct)])
    found = {
        "decimal commas" + " (else pass --decimal .)" * (not stated): column.decimal == "," and "," in text,
        f"{other!r} between thousands" + f" (else pass --decimal {other})" * (not stated): other in text
        and other in "".join(distinct[column.convert(distinct).notna()]),
        "amounts of money": bool(CURRENCY.search(text)),
        "K, M and B, as thousands, millions and billions": column.scaled
        or bool(CURRENCY.search(text) and re.search(r"\d ?[kmb]", text, re.IGNORECASE)),
        "percentages, with 12% as 12": "%" in text,
        f"{', '.join(map(repr, marks))} to missing": bool(marks),
    }
    return [what for what, is_there in found.items() if is_there]


def _number_doubts(cells: "pd.Series[str]", distinct: "pd.Series[str]", column: Column) -> list[str]:
    name, text, doubts = column.name, "\n".join(distinct), []
    if len(set(CURRENCY.findall(text))) > 1:
        doubts.append(f"{name!r} mixes currencies, which are not exchanged. Convert them, or pass --drop.")
    if "%" in text and column.convert(distinct[~distinct.str.contains("%")]).between(0, 1, "neither").any():
        doubts.append(f"{name!r} mixes percentages with fractions, which are not scaled. Write them alike.")
    if stand_ins := [cell for cell in distinct if cell.removesuffix(".0") in _STAND_INS]:
        is_it, mark = cells == stand_ins[0], stand_ins[0].removesuffix(".0")
        others = column.convert(cells[~is_it])
        if is_it.sum() > 1 and not (others / float(mark) > 0.5).any():
            doubts.append(
                f"{name!r} holds {mark}, far from its other values. If it marks a missing value, pass --missing={mark}."
            )
    return doubts


def _category_doubts(present: "pd.Series[str]", name: str) -> list[str]:
    if present.empty:
        return []
    taken = f"so it is taken as a category. Mend it, or pass --type {name}=category"
    if look_like_dates(present) and present.str.match(r"\d").all():
        return [f"{name!r} looks like dates, but no one order of day and month fits them all, {taken}."]
    numbers = to_numbers(present, ".").notna()
    either = numbers | to_numbers(present, ",").notna()
    if either.mean() >= 0.75 and not numbers.all():
        odd = present[~either] if not either.all() else present[~numbers]
        example = f"such as {odd.iloc[0][:40]!r} on line {odd.index[0]}"
        return [f"{name!r} is mostly numbers, but has other cells, {example}, {taken}, or name it with --missing."]
    if present.nunique() > FEW_VALUES and present.str.fullmatch(r"-?\d[\d.,]* [^\d\s]{1,6}").all():
        return [f"{name!r} holds numbers with units, {taken}."]
    return []
