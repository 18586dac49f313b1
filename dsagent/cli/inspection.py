"""`dsagent inspect`, and the options that say how a file is written."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Encoding = Annotated[str | None, Option(metavar="NAME", help="Such as utf-8, cp1252 or shift_jis.")]
Separator = Annotated[str | None, Option(metavar="CHAR", help="Between cells: one character, tab or space.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number.")]
HeaderLine = Annotated[int | None, Option(metavar="N", help="The line with the column names; 0 if there is none.")]
Missing = Annotated[list[str] | None, Option(metavar="TEXT", help="A cell that means no value. Repeatable.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark, for numbers such as 1,234.")]
DateOrder = Annotated[str | None, Option(metavar="ORDER", help="dmy or mdy, for dates such as 01/02/2024.")]


def inspect(
    data: Annotated[Path, Argument(metavar="DATA", help="A table, or a task folder.")],
    target: Annotated[list[str] | None, Option(metavar="COL", help="Also check it as the column to predict.")] = None,
    types: Annotated[list[str] | None, Option("--type", metavar="COL=TYPE", help="As in develop.")] = None,
    metric: Annotated[str | None, Option(metavar="M", help="As in develop.")] = None,
    test: Annotated[str | None, Option(metavar="FILE", help="As in develop.")] = None,
    valid: Annotated[str | None, Option(metavar="FILE", help="As in develop.")] = None,
    sample_submission: Annotated[str | None, Option(metavar="FILE", help="As in develop.")] = None,
    join: Annotated[list[str] | None, Option(metavar="FILE:KEY", help="As in develop.")] = None,
    encoding: Encoding = None,
    separator: Separator = None,
    sheet: Sheet = None,
    header_line: HeaderLine = None,
    missing: Missing = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how a file is read: its rows, each column's type, and what was dropped or converted."""
    stated = {key: value for key, value in locals().items() if key not in ("data", "as_json")}
    from dsagent.tasks.load.inspection import inspect_data
    from dsagent.tasks.spec import parse_spec
    from dsagent.tasks.summary import KINDS
    from dsagent.views.console import labelled, make_console, plain, table

    found = inspect_data(data, parse_spec(stated, "Options"))
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return
    console, medians = make_console(), {name: f"{median:.6g}" for name, median in found.medians.items()}
    console.print(plain(f"{found.rows:,} rows, {len(found.columns):,} columns\n", "bold"))
    rows = [
        [name, kind, str(found.missing[name] or ""), medians.get(name, ""), " · ".join(found.examples[name])]
        for name, kind in found.columns.items()
    ]
    console.print(table(["column", "type", "missing", "median", "first values"], rows), "")
    if found.kind:
        console.print(
            labelled("Task", plain(f"predict {', '.join(found.target)}; {KINDS[found.kind]}; {found.metric}"))
        )
    if found.classes:
        counts = [f"{label} ({count:,})" for label, count in found.classes.items()]
        console.print(labelled("Classes", plain(", ".join(counts[:20]) + ", …" * (len(counts) > 20))))
    for note in found.notes:
        console.print(labelled("Note", plain(note, "yellow")))
