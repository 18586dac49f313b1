"""The `dsagent` command. Commands import what they need when they run, so that `--help` is quick."""

import contextlib
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from dsagent import __version__
from dsagent.cli import cases, collection, reading, sharing, using
from dsagent.cli.bench import bench
from dsagent.cli.deploy import deploy
from dsagent.cli.develop import develop
from dsagent.cli.doctor import doctor
from dsagent.cli.inspection import inspect
from dsagent.runtime.errors import InputError, Unanswered, explain
from dsagent.runtime.quoting import printable
from dsagent.variables import unset_empty_variables

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    develop,
    deploy,
    inspect,
    using.resume,
    using.predict,
    using.refit,
    using.export,
    reading.show,
    reading.runs,
    bench,
    doctor,
):
    app.command()(command)
cases.app.command()(collection.add)
cases.app.command()(sharing.promote)
cases.app.command()(sharing.remove)
cases.app.command("export")(sharing.export_cases)
cases.app.command("import")(sharing.import_cases)
app.add_typer(cases.app, name="cases")


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """An automatic data scientist. Start with: dsagent develop table.csv --target COLUMN"""
    if version or not context.invoked_subcommand:
        print(f"dsagent {__version__}" if version else context.get_help())
        raise typer.Exit


def main() -> None:
    # Imports and a large bank make millions of objects, which the collector would otherwise go through again and again.
    gc.set_threshold(50_000)
    # pydantic would look through every installed package for plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    status = run(sys.argv[1:])
    with contextlib.suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    # Unloading torch takes seconds of the time budget, and aborts if an abandoned turn is still computing.
    os._exit(status)


def run(arguments: list[str]) -> int:
    """The exit status: 0 on success, 2 for bad input or settings, 1 for other failures, 130 on Ctrl-C.

    3 means that the run waits for a person.
    """
    unset_empty_variables()
    try:
        return app(arguments, prog_name="dsagent", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Unanswered:
        return 3
    except Exception as error:
        if os.environ.get("DSAGENT_DEBUG"):
            raise
        usage = getattr(error, "format_message", None)
        message = f"{usage()} See --help." if usage else explain(error)
        print("Error: " + printable(message).replace("\n", " "), file=sys.stderr)
        return 2 if usage or isinstance(error, InputError) else 1
