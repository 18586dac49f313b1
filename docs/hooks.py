"""A MkDocs hook that writes the reference of options and variables from their declarations."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import typer

from dsagent.cli.app import app
from dsagent.tasks.option import flag_of
from dsagent.tasks.spec import TaskSpec
from dsagent.variables import Variables


def on_page_markdown(markdown: str, **_: Any) -> str:
    for marker, text in reference().items():
        markdown = markdown.replace(marker, text)
    return markdown


def reference() -> dict[str, str]:
    """Returns the Markdown that replaces each marker."""
    keys = [
        (f"`{name}`", f"`{flag_of(name)}`", f"{field.description}{_shape(field.default)}")
        for name, field in TaskSpec.model_fields.items()
    ]
    variables = [(f"`{name.upper()}`", str(field.description)) for name, field in Variables.model_fields.items()]
    return {
        "<!-- options -->": "\n\n".join(_commands("dsagent", typer.main.get_command(app))),
        "<!-- task-keys -->": _table(("Key", "Flag", "What it does"), keys),
        "<!-- variables -->": _table(("Variable", "What it does"), variables),
    }


def _commands(name: str, command: Any) -> Iterator[str]:
    if children := getattr(command, "commands", None):
        for child in children:
            yield from _commands(f"{name} {child}", children[child])
        return
    rows = [(f"`{_usage(parameter)}`", parameter.help) for parameter in command.params]
    yield f"## {name}\n\n{command.help}\n\n{_table(('Argument', 'What it does'), rows)}"


def _usage(parameter: Any) -> str:
    flags = ", ".join(flag for flag in parameter.opts if flag.startswith("-"))
    return f"{flags} {parameter.metavar or ''}".strip()


def _shape(default: object) -> str:
    return " Give one value or a list." if default == () else " Give a mapping." if default == {} else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
