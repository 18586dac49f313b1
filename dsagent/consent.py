"""Keeps a run from someone else from choosing code to run, files to read or hosts to call, unless the user allows it.

A run is the user's own if DSAGENT_HOME holds the digest of its opening message, which names all such things.
"""

import contextlib
import os
import shlex
from collections.abc import Collection, Iterator
from pathlib import Path
from urllib.parse import urlsplit

from dsagent.agents.messages import Brief
from dsagent.agents.models.address import is_same_endpoint, run_endpoint
from dsagent.agents.models.base import is_client, is_remote
from dsagent.agents.settings import SeatSettings, Settings
from dsagent.environment import home
from dsagent.orchestration.refit import side_table
from dsagent.orchestration.runs import transcript
from dsagent.orchestration.runs.finished_run import FinishedRun
from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.files import leads_out
from dsagent.runtime.saved import digest
from dsagent.runtime.schema.joins import split_join
from dsagent.tasks.load.folder import training_file
from dsagent.tasks.spec import TaskSpec, read_spec
from dsagent.variables import Variables

Need = tuple[str, str, str]
"""A need is something that the run would do, with the flag and the value that allow it."""


def mark_as_own(run: Path, *_: object) -> None:
    """If the mark cannot be written, the run goes on, and later counts as one from elsewhere."""
    with contextlib.suppress(OSError):
        (mark := _mark(run)).parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def forget(run: Path) -> None:
    """Removes the mark of a run that is about to be deleted."""
    with contextlib.suppress(OSError):
        _mark(run).unlink()


def is_own(run: Path) -> bool:
    return _mark(run).is_file()


def _mark(run: Path) -> Path:
    return home() / "own-runs" / transcript.identity(run)


def stated_in(data: Path) -> TaskSpec:
    """Returns the files and the metric that a folder's task.yaml names. The loader reports any fault in it."""
    with contextlib.suppress(InputError, OSError, StopIteration):
        spec = read_spec(next(path for path in data.iterdir() if path.name.lower() in ("task.yaml", "task.yml")))
        return TaskSpec(**spec.model_dump(include={"metric", "test", "valid", "sample_submission", "join"}))
    return TaskSpec()


def require(run: Path, needs: Collection[Need]) -> None:
    if needs:
        deeds, flags = dict.fromkeys(need[0] for need in needs), dict.fromkeys(need[1:] for need in needs)
        raise InputError(
            f"There is no record that you started {run}, and it would {' and '.join(deeds)}. "
            f"If you have checked this and want it, pass {' '.join(map(shlex.join, flags))}"
        )


def for_files(run: Path, spec: TaskSpec, data: Path) -> Iterator[Need]:
    """The data, and the tables beside it, are used only if the run holds their digests, and so knows them already."""
    if spec.has_own_metric:
        yield f"run the Python code {spec.metric} outside the sandbox", "--allow", str(spec.metric)
    folder = data if data.is_dir() else data.parent
    joins = [split_join(join)[0] for join in spec.join]
    tables = [*map(Path, filter(None, (spec.test, spec.valid))), *joins, *(folder / join for join in joins)]
    # No digest is kept of a sample submission.
    samples = [(Path(spec.sample_submission), data)] if spec.sample_submission else []
    for path, place in [*((table, folder) for table in tables), *samples]:
        real = Path(os.path.realpath(path))
        if real.exists() and leads_out(path, run) and leads_out(path, place):
            yield f"read {real}", "--allow", str(real)


def for_models(settings: Settings) -> Iterator[Need]:
    """The user chose the endpoint that the environment names. One on this machine is harmless without a key."""
    endpoint, variables = run_endpoint(settings.base_url), Variables()
    has_key = variables.openai_api_key or variables.azure_openai_api_key
    for seat in (SeatSettings(), *settings.seats.values()):
        name, url = seat.model or settings.model, seat.base_url or endpoint
        if not is_remote(name):
            if name not in ("local", "none", variables.dsagent_model) and not is_client(name):
                yield f"load the model {name}", "--allow", name
            continue
        if seat.key_variable:
            yield f"send the value of {seat.key_variable} to {url}", "--allow", seat.key_variable
        gets_key = seat.key_variable or (has_key and is_same_endpoint(url, endpoint))
        is_near = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        if not is_same_endpoint(url, run_endpoint(None)) and (gets_key or not is_near):
            yield f"send its prompts{' and your key' * bool(gets_key)} to {url}", "--allow", url
    if settings.embedder and settings.embedder != variables.dsagent_embedder:
        yield f"load the embedder {settings.embedder}", "--allow", settings.embedder


def for_libraries(brief: Brief, allow: Collection[str]) -> Iterator[Need]:
    """The run's author chose the whole list, so a package that was only brought along needs consent too."""
    for library in brief.added:
        if library.pin not in allow:
            yield f"install {f'its own {library.wheel}' if library.wheel else library.pin}", "--allow", library.pin


def for_refit(earlier: FinishedRun, data: Path, given: TaskSpec) -> Iterator[Need]:
    """A side table that the user does not name must lie beside the newer data, or unchanged beside the old."""
    brief, intake, train = earlier.history.brief, earlier.model.intake, training_file(data)
    if (metric := own_metric(brief)) and not given.metric:
        yield f"run the Python code {metric} outside the sandbox", "--metric", metric
    newer = intake.newer_side_tables([Path(name) for name in given.join])
    old, known = Path(brief.data), brief.task.other_digests.values()
    for path in (side_table(join, train, earlier).resolve() for join in intake.joins if join not in newer):
        is_as_it_was = path.parent in (old, old.parent, earlier.path.resolve() / "data") and digest(path) in known
        if path.parent != train.resolve().parent and not is_as_it_was:
            yield f"read {path}", "--join", str(path)


def own_metric(brief: Brief) -> str | None:
    """Returns the run's metric if it is the user's code, with its absolute path if the user named it."""
    return ((brief.given and brief.given.metric) or brief.task.spec.metric) if brief.task.spec.has_own_metric else None
