"""The command `dsagent inspect`."""

import json
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument

from dsagent.cli.flags import Json, command
from dsagent.options import named
from dsagent.runtime.errors import figure
from dsagent.tasks.databases.selection import Selection
from dsagent.tasks.option import parse
from dsagent.tasks.spec import TaskSpec


@command(
    named("table", "query", "target", "types", "image_columns", "metric", "test", "valid", "sample_submission", "join")
    | named("encoding", "separator", "sheet", "header_line", "missing", "decimal", "date_order")
)
def inspect(
    data: Annotated[str, Argument(metavar="DATA", help="Names a table, a folder or a database, as for develop.")],
    as_json: Json = False,
    **values: Any,
) -> None:
    """Show how a file is read: its rows, each column's type, and what was dropped or converted."""
    from dsagent.tasks.databases.copying import as_files
    from dsagent.tasks.load.inspection import inspect_data
    from dsagent.tasks.summary import KINDS
    from dsagent.views.console import labelled, make_console, plain, table

    with as_files(data, parse(Selection, values), parse(TaskSpec, values)) as files:
        found = inspect_data(files.data, files.spec)
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return
    console, medians = make_console(), {name: figure(median, 6) for name, median in found.medians.items()}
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
