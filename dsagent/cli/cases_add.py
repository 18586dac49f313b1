"""The command `dsagent cases add`."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dsagent.cli.cases import bank_of, kinds_of
from dsagent.cli.flags import command, say
from dsagent.options import BANK, named, settings_of
from dsagent.runtime.errors import DsagentError, InputError, counted

if TYPE_CHECKING:
    from dsagent.agents.models.base import LanguageModel
    from dsagent.casebank.case import Case

Text = str | None


@command(named("model", "base_url") | BANK)
def add(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH...", help="Names write-ups (Markdown, HTML or text), scripts, notebooks or folders."),
    ],
    solution: Annotated[bool, Option("--solution", help="Stores each script unchanged, with its --task.")] = False,
    task: Annotated[
        Text,
        Option("--task", "--describe", metavar="TASK", help="Gives the task as words, a task folder or a task.yaml."),
    ] = None,
    kind: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="Limits the case to a kind of task, such as text. You can repeat it."),
    ] = None,
    title: Annotated[Text, Option(metavar="TEXT", help="Sets the title, in place of the file's heading.")] = None,
    source: Annotated[Text, Option(metavar="TEXT", help="Sets the source, in place of the file's name.")] = None,
    author: Annotated[Text, Option(metavar="NAME", help="Sets the author, in place of DSAGENT_AUTHOR.")] = None,
    prior: Annotated[
        float | None,
        Option(metavar="P", help="Says how likely a solution is to be the best, from 0 to 1. The default is 0.5."),
    ] = None,
    **values: Any,
) -> None:
    """Add cases. A write-up is stored as it is, and a language model summarises a script or a notebook."""
    from dsagent import environment
    from dsagent.agents.cases.collector import Collector, Labels
    from dsagent.agents.cases.examples import read_example
    from dsagent.casebank.documents import SUFFIXES, as_line

    if not solution and (task is not None or prior is not None):
        raise InputError("--task and --prior describe a solution. Add --solution, or leave them out.")
    if prior is not None and not 0 <= prior <= 1:
        raise InputError(f"--prior cannot be {prior:g}. Give a number from 0 to 1.")
    kinds = kinds_of(kind or [])
    if solution and task is None:
        task, paths = _task_among(paths)
    example = None if task is None else read_example(task, kinds)
    files = _files(paths, (".py", ".ipynb") if solution else SUFFIXES)
    if title and len(files) > 1:
        raise InputError(f"--title would give {len(files)} files one title. Add them one at a time, or leave it out.")
    opened = bank_of(values)
    labels = Labels(kinds, as_line(title or "", 200), as_line(source or "", 1000), as_line(author or ""), prior)
    settings = settings_of(values)
    collector = Collector(opened, labels, environment.author(), lambda: _load(settings.model, settings.base_url))
    counts, faults = Counter[str](), list[DsagentError]()
    for number, path in enumerate(files, 1):
        place = f"[{number}/{len(files)}]"
        try:
            case, verdict = (
                collector.add_solution(path, example) if example else collector.add(path, _progress(place, path))
            )
        except DsagentError as error:
            if len(files) == 1:
                raise
            faults.append(error)
            say(f"{place} Not added: {error}", "red", stderr=True)
            continue
        counts[verdict] += 1
        said = {"added": "Added", "updated": "Updated", "known": "Already there:"}[verdict]
        say(f"{place} {said} {case.id}, {case.title} ({path}){_use_of(case) if example else ''}")
    say(f"{counts['added']} added, {counts['updated']} updated and {counts['known']} already in {opened.location}.")
    if faults:
        fault = InputError if all(isinstance(error, InputError) for error in faults) else DsagentError
        raise fault(f"{len(faults)} of {len(files)} files were not added; see above. Adding the rest again is safe.")


def _task_among(paths: list[Path]) -> tuple[str, list[Path]]:
    """Without --task, exactly one of the paths must be a task. Its folder may hold the scripts too."""
    tasks = [path for path in paths if path.suffix.lower() not in (".py", ".ipynb")]
    if len(tasks) != 1:
        raise InputError("--solution needs the script's task. Pass --task with a description, a folder or a task.yaml.")
    return str(tasks[0]), [path for path in paths if path != tasks[0]] or tasks


def _files(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    from dsagent.casebank.documents import files_in

    files, others = list[Path](), list[str]()
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        for found in files_in(path):
            if found.suffix.lower() in suffixes or found.is_dir():
                files.append(found)
            else:
                others.append(found.name)
    if not files:
        raise InputError(f"{paths[0]} holds nothing to add. Give files that end in {', '.join(suffixes)}.")
    if others:
        names = ", ".join(others[:5]) + ", ..." * (len(others) > 5)
        say(f"Left out {counted(len(others), 'file')} of other types: {names}")
    return list(dict.fromkeys(files))


def _load(choice: str, base_url: str | None) -> "LanguageModel | None":
    from dsagent.agents.models.choice import prepare_model

    if choice == "none" or choice.partition(":")[0] == "local":
        return prepare_model(choice, base_url, say)()
    # The usual notice is left out, because it describes what a run sends.
    model = prepare_model(choice, base_url, lambda text: None)()
    say(f"Model: {choice}, which is sent the scripts and the notebooks, without their outputs")
    return model


def _progress(place: str, path: Path) -> Callable[[str], None]:
    return lambda activity: say(f"{place} {path}: {activity}", "dim")


def _use_of(case: "Case") -> str:
    from dsagent.agents.cases.selection import meets_contract

    if not all(map(meets_contract, case.code.values())):
        return ". It has no fit and predict, so it is an example for the agents and is not replayed."
    if case.columns:
        return f". It is replayed only on tables with its columns, such as {case.columns[0]!r}."
    return ". It can be replayed."
