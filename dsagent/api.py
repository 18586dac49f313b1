"""What the commands do. A run checks all that is cheap to check, and only then downloads, loads and spends."""

import shutil
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from dsagent import consent
from dsagent.agents.cases.privacy import quoting_cases
from dsagent.agents.messages import NO_MODEL, Finished
from dsagent.agents.models.choice import prepare_model
from dsagent.agents.people import Person, Question
from dsagent.agents.settings import Adaptation, Settings
from dsagent.casebank.embedding import SentenceEmbedder
from dsagent.casting import Guests, has_own_sitters, prepare_cast
from dsagent.checks import as_run, check
from dsagent.environment import home, open_bank
from dsagent.orchestration.cast import Cast
from dsagent.orchestration.delivery import prediction
from dsagent.orchestration.delivery.export import export as export_run
from dsagent.orchestration.deployment import Deployment
from dsagent.orchestration.development import Development
from dsagent.orchestration.evaluation.vectors import keep_vectors
from dsagent.orchestration.refit import Refit, load_newer, refitting
from dsagent.orchestration.runs.budget import Clock
from dsagent.orchestration.runs.finished_run import open_run
from dsagent.orchestration.runs.observer import Observer
from dsagent.orchestration.runs.run_folder import RunFolder, choose_folder
from dsagent.orchestration.runs.transcript import read_run
from dsagent.request import RunRequest
from dsagent.resuming import Wishes, to_resume
from dsagent.run import Run
from dsagent.runtime.errors import InputError
from dsagent.runtime.serving import Order, Report
from dsagent.sandbox.choice import open_sandbox
from dsagent.tasks.spec import TaskSpec
from dsagent.views.page import write_report


def run_development(
    data: Path,
    spec: TaskSpec,
    settings: Settings,
    observer: Observer,
    *,
    out: Path | None = None,
    started: float | None = None,
    guests: Guests | None = None,
    keep_data: bool = False,
) -> Run:
    """`started`, by `time.monotonic`, is when the time budget began to run."""
    request = RunRequest(Development, data, None, settings, out, guests or Guests(), spec)
    return _run(replace(request, keep_data=keep_data), observer, started)


def run_deployment(
    data: Path,
    spec: TaskSpec,
    settings: Settings,
    observer: Observer,
    *,
    adaptation: Adaptation | None = None,
    out: Path | None = None,
    started: float | None = None,
    guests: Guests | None = None,
    keep_data: bool = False,
) -> Run:
    """Of the settings, `iterations`, `replays`, `retain` and `variant` have no part in it."""
    adaptation, guests = adaptation or Adaptation(), guests or Guests()
    if adaptation.examples < 0:
        raise InputError(f"--examples cannot be {adaptation.examples}. Give 0 or more.")
    if not adaptation.examples and (adaptation.advice or adaptation.random_example):
        raise InputError("--examples 0 shows the Adapter no case. Leave out --advice and --random-example.")
    if settings.model == "none" and adaptation != Adaptation() and not has_own_sitters(settings, guests):
        raise InputError("With --model none there is no Adapter. Leave out --examples, --random-example and --advice.")
    settings = settings.model_copy(update={"iterations": 1, "replays": None, "retain": False, "variant": "full"})
    request = RunRequest(Deployment, data, None, settings, out, guests, spec, adaptation)
    return _run(replace(request, keep_data=keep_data), observer, started)


def resume(run: Path, observer: Observer, wishes: Wishes, guests: Guests) -> Run:
    """Carries a run on from its last message, or straight to its ending."""
    history = read_run(run)
    if not history.all(Finished):
        usual_bank = open_bank(observer.notice).location
        return _run(to_resume(run, history, wishes, guests, usual_bank, observer.notice), observer, None)
    observer.notice("This run has already finished.")
    observer.resumed(run, history)
    if Run.open(run).result.status in ("running", "interrupted", "failed"):
        with RunFolder.reopen(run) as folder:
            folder.views.append(write_report)
            folder.ledger.unlink(missing_ok=True)
            folder.drop_fold_models()
            folder.publish(history, "completed")
    return Run.open(run)


def run_refit(
    run: Path,
    data: Path,
    observer: Observer,
    *,
    spec: TaskSpec | None = None,
    sandbox: str = "auto",
    script_seconds: float | None = None,
    out: Path | None = None,
) -> Run:
    """Of `spec`, the test file, side tables, horizon and metric count. All else is as in the earlier run."""
    earlier = open_run(run)
    brief, spec = earlier.history.brief, spec or TaskSpec()
    if not consent.is_own(run):
        consent.require(run, list(consent.for_refit(earlier, data, spec)))
    spec = spec.model_copy(update={"metric": spec.within(Path.cwd()).metric or consent.own_metric(brief)})
    settings = Settings(
        model="none",
        script_seconds=brief.settings.script_seconds if script_seconds is None else script_seconds,
        sandbox=sandbox,
        retain=False,
        **brief.settings.model_dump(include={"seed", "exact_values", "max_predict_ms", "max_model_mb"}),
    )
    stage = partial(Refit, fit_seconds=brief.script_task["seconds"])
    load = partial(load_newer, earlier, data, spec)
    return _run(RunRequest(stage, data, load, settings, out, refitting=refitting(earlier)), observer, None)


def predict(run: Path, order: Order, observer: Observer, *, sandbox: str = "auto") -> Report:
    return prediction.predict(
        open_run(run, unfinished=True), order, lambda: open_sandbox(sandbox, observer.notice), observer
    )


def export(run: Path, folder: Path, observer: Observer) -> None:
    export_run(open_run(run), folder, observer.notice)


def _run(request: RunRequest, observer: Observer, started: float | None) -> Run:
    clock, settings, earlier = Clock(started or time.monotonic()), request.settings, request.earlier
    check(settings)
    observer.working("Setup", "reading the data")
    request, task, split, summary = request.understood(observer, clock)
    path = request.out if earlier and request.out else choose_folder(request.out, task.spec.name)
    load_cast = prepare_cast(request.stage, settings, request.guests, observer, prepare_model)
    bank_options = settings.model_dump(include={"bank", "shipped_cases", "embedder"}, exclude_defaults=True)
    settings = as_run(settings, observer, has_own_sitters(settings, request.guests))
    if not (settings.iterations or request.earlier) and (settings.protocol != "ours" or settings.variant != "full"):
        raise InputError("--protocol paper and --variant say how the agents work. Give --iterations and a --model.")
    if not settings.iterations and (settings.review or settings.human or request.guests.reviewers):
        raise InputError(
            "This run has no iteration to join or to review. Give it --iterations, and a --model or --human."
        )
    bank = open_bank(observer.notice, **bank_options)
    if not request.refitting:
        bank.check()
    if not settings.samples:
        bank.hide(quoting_cases(bank.cases(), split.development, summary))

    observer.working("Setup", "starting the sandbox")
    with open_sandbox(settings.sandbox, observer.notice) as sandbox:
        named = (task.spec.test, task.spec.valid, bank.location if "://" not in bank.location else None)
        for private in (request.data, path, home(), *(Path(name) for name in named if name)):
            if sandbox.shares(private):
                raise InputError(f"{private} lies among the libraries, where scripts can read it. Move it elsewhere.")
        if settings.iterations and settings.embedder and isinstance(bank.embedder, SentenceEmbedder):
            # A mistyped name should not wait until after the replays to show.
            bank.embedder.fetch()
        observer.working("Setup", "loading the model")
        team = (load_cast() if settings.iterations else Cast()).with_people(partial(_off_the_clock, clock))
        if all(sitter.name == NO_MODEL for sitter in team.sitters.values()):
            settings = settings.model_copy(update={"iterations": 0})
        settings = settings.model_copy(update={"replays": settings.replay_count})
        is_own = not earlier or consent.is_own(path)
        opening = RunFolder.reopen if earlier else RunFolder.create
        with opening(path if request.out else choose_folder(None, task.spec.name)) as folder:
            folder.views += [consent.mark_as_own, write_report] if is_own else [write_report]
            keep_vectors(sandbox, folder.vectors)
            data = Path(shutil.copytree(request.data, folder.path / "data")) if request.keep_data else request.data
            stage = request.make_stage(task, split, settings, team.writer.model, sandbox, bank, folder, cast=team)
            stage = replace(stage, finishing=request.finishing)
            brief = request.brief(stage, summary, data)
            observer.opened(folder.path)
            if earlier:
                clock.started = time.monotonic() - folder.history().messages[-1].elapsed
                observer.resumed(folder.path, folder.history())
            return Run(folder.path, stage.run(brief, observer, clock))


def _off_the_clock(clock: Clock, person: Person) -> Person:
    def ask(question: Question) -> str | None:
        with clock.paused():
            return person(question)

    return ask
