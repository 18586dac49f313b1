"""What has been asked for, and what follows from it before anything runs."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from dsagent import __version__
from dsagent.agents.cases.privacy import without_samples
from dsagent.agents.messages import Brief, Refitting
from dsagent.agents.messages import Stage as StageName
from dsagent.agents.settings import Adaptation, Settings
from dsagent.casting import Guests
from dsagent.environment import author
from dsagent.orchestration.runs.budget import Clock
from dsagent.orchestration.runs.observer import Observer
from dsagent.orchestration.runs.stored_split import load_again
from dsagent.orchestration.stage import Stage
from dsagent.runtime.errors import InputError
from dsagent.tasks.load.folder import locate
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.profile.leaks import how_to_settle
from dsagent.tasks.profile.summarising import summarise
from dsagent.tasks.scoring.pace import fit_to
from dsagent.tasks.scoring.splits import Split, make_split, one_fold
from dsagent.tasks.spec import TaskSpec
from dsagent.tasks.summary import TaskSummary
from dsagent.tasks.task import Task

SETUP_SECONDS = 15


@dataclass(frozen=True)
class RunRequest:
    make_stage: Callable[..., Stage]
    data: Path
    load: Callable[[], Task] | None
    """How a refit reads its data. Other runs go by `given`, or by what the resumed run has stored."""
    settings: Settings
    out: Path | None = None
    guests: Guests = field(default_factory=Guests)
    given: TaskSpec | None = None
    adaptation: Adaptation | None = None
    refitting: Refitting | None = None
    earlier: Brief | None = None
    """Of the run in `out`, if that is being resumed."""
    keep_data: bool = False
    """`data` is a passing folder, of which the run keeps a copy."""
    finishing: bool = False
    """A resumed run is to end with what it has."""
    asked: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def stage(self) -> StageName:
        return "deployment" if self.adaptation else "refit" if self.refitting else "development"

    def understood(self, observer: Observer, clock: Clock) -> tuple["RunRequest", Task, Split, TaskSummary]:
        """Reads the data, divides it, and has the user settle any leak. Nothing has been spent yet."""
        if self.earlier and self.out:
            task, split = load_again(self.out, self.earlier, self.data)
            observer.understood(self.earlier.task)
            return self, task, split, self.earlier.task
        task = self.load() if self.load else load_task(self.data, self.given)
        split = self._split(task, clock.elapsed)
        summary = summarise(task, split, self.settings.has_limits)
        if summary.leaks and self.given:
            with clock.paused():
                answer = observer.settle(summary.leaks[0])
            if not answer:
                raise InputError("\n".join(map(how_to_settle, summary.leaks)))
            given = self.given.overruled_by(TaskSpec.model_validate({answer: summary.leaks[0].name}))
            return replace(self, given=given).understood(observer, clock)
        summary = summary if self.settings.samples else without_samples(summary, task)
        observer.understood(summary)
        return self, task, split, summary

    def _split(self, task: Task, elapsed: float) -> Split:
        budget, split = self.settings.max_seconds, make_split(task, self.settings.seed)
        split = split if self.stage == "development" else one_fold(task, split)
        return fit_to(split, task, budget - elapsed - min(SETUP_SECONDS, budget / 6)) if budget else split

    def brief(self, stage: Stage, summary: TaskSummary, data: Path) -> Brief:
        seats = {role: sitter.name for role, sitter in stage.cast.sitters.items()}
        if stage.settings.variant == "research-agent":
            seats = {"Researcher": stage.cast.writer.name}
        reviewers = [(point, sitter.name) for point, sitter in stage.cast.reviewers]
        if self.earlier and not self.finishing and reviewers != self.earlier.reviewers:
            raise InputError("These are not the reviewers that the run began with. Pass the same, in the same order.")
        writer, bank = stage.cast.writer, stage.bank.location
        return self.earlier or Brief(
            version=__version__,
            run=stage.folder.path.resolve().name,
            started=self.asked.isoformat(timespec="seconds"),
            data=str(data.resolve()),
            settings=stage.settings,
            task=summary,
            model=(writer.model.name if writer.model else writer.name) if stage.settings.iterations else None,
            sandbox=stage.sandbox.name,
            bank=bank if "://" in bank else str(Path(bank).absolute()),
            libraries=stage.sandbox.libraries,
            script_task=stage.harness.script_task,
            author=author(),
            adaptation=self.adaptation,
            refitting=self.refitting,
            seats=seats,
            reviewers=reviewers,
            given=self.given and _from_anywhere(self.given, self.data),
        )


def _from_anywhere(given: TaskSpec, data: Path) -> TaskSpec:
    """With the files that the user named as whole paths."""
    return given.model_copy(update={"join": locate(data, given)[1].join if given.join else ()}).within(Path.cwd())
