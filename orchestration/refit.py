"""A refit trains a finished run's scripts on newer data, with the same weights and no language model."""

import shlex
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Blend, Refitting, Retrieved
from dsagent.agents.models.base import Progress
from dsagent.agents.role import Role
from dsagent.casebank.case import Case, Hit
from dsagent.orchestration.evaluation.weighing import may_round
from dsagent.orchestration.finish.deciding import settled_for
from dsagent.orchestration.runs.authorship import author_of
from dsagent.orchestration.runs.budget import Clock
from dsagent.orchestration.runs.finished_run import FinishedRun
from dsagent.orchestration.runs.run_folder import RunFolder
from dsagent.orchestration.runs.stored_split import CHOSE
from dsagent.orchestration.stage import Stage
from dsagent.runtime.errors import DsagentError, InputError, one_line
from dsagent.runtime.formats.files import leads_out
from dsagent.runtime.levels import Levels, levels_of, rounded
from dsagent.runtime.predictions import average
from dsagent.runtime.schema.joins import split_join
from dsagent.tasks.load.folder import training_file
from dsagent.tasks.load.loading import read_task
from dsagent.tasks.load.structure import with_structure
from dsagent.tasks.scoring.scorer import Scorer
from dsagent.tasks.scoring.splits import fingerprints
from dsagent.tasks.spec import TaskSpec
from dsagent.tasks.task import Task


@dataclass(frozen=True)
class Refit(Stage):
    fit_seconds: float = 60
    """This is the same as in the earlier run, or a script that trains by the clock would become another model."""

    @property
    def _seconds(self) -> float:
        return self.fit_seconds

    def roles(self, clock: Clock) -> list[Role]:
        levels = levels_of(self.split.development.y) if may_round(self.task) else {}
        return [_Recall(), _SameBlend(self.judge.scorer, self.folder, levels), *super().roles(clock)]


def refitting(run: FinishedRun) -> Refitting:
    brief, attempts = run.history.brief, run.history.all(Attempt)
    replays, scripts = {hit.case.id: hit.case for hit in run.history.replays}, []
    for member in run.model.members:
        attempt, code = attempts[member.attempt], member.script.read_text(encoding="utf-8")
        own = Case(
            id=f"script-{member.attempt}",
            title=f"Script {member.attempt} of the run {brief.run}",
            text="",
            banks=("solution",),
            kinds=(brief.task.kind,),
            origin="retained",
            author=brief.author or "unknown",
            credit=author_of(run.history, attempt),
        )
        case = replays[str(attempt.case)] if attempt.origin == "replay" and not attempt.parents else own
        scripts.append(case.model_copy(update={"code": {brief.task.kind: code}}))
    weights = [member.weight for member in run.model.members]
    return Refitting(
        run=brief.run,
        scripts=scripts,
        weights=weights,
        rounded=list(run.model.levels),
        calibration=asdict(run.model.calibration),
        settled_for=settled_for(brief.task.spec),
    )


def load_newer(run: FinishedRun, data: Path, given: TaskSpec) -> Task:
    """Reads the data as the run's was read. `given` can name test rows and side tables, and change a few options."""
    old, intake = run.history.brief.task.spec, run.model.intake
    path = training_file(data)
    head = intake.head(path)
    intake.check(head, to_learn=True)
    newer = intake.newer_side_tables([Path(name) for name in given.join])
    files = {join: newer.get(join) or side_table(join, path, run) for join in intake.joins}
    for file in set(files.values()) - set(newer.values()):
        if file.parent == data and leads_out(file, data):
            raise InputError(
                f"{file} leads out of {data}. If you mean to read it, pass --join {shlex.quote(str(file))}"
            )
    if leads_out(run.path / CHOSE, run.path):
        raise InputError(
            f"{run.path / CHOSE} leads out of the folder {run.path}. Put a copy of the file in the folder."
        )
    update: dict[str, object] = {
        "test": given.test,
        "valid": None,
        "sample_submission": None,
        "horizon": given.horizon or old.horizon,
        "metric": given.metric or old.metric,
        "quantiles": given.quantiles or old.quantiles,
        "costs": given.costs or old.costs,
        "join": tuple(f"{file}:{split_join(join)[1]}" for join, file in files.items()),
        "id_column": old.id_column if head.find(old.id_column or "") else None,
        "text_columns": tuple(name for name in old.text_columns if name not in old.drop),
        "drop": (),
        "types": {},
    }
    notes: list[str] = []
    joins = intake.rejoined(files, notes).joins
    task = read_task(data, old.model_copy(update=update), replace(intake, joins=joins))
    task.notes.extend(notes)
    chosen = [role for role in ("group_column", "time_column") if role in run.history.brief.task.inferred]
    return with_structure(_knowing_old_rows(replace(task, inferred=[*task.inferred, *chosen]), run.path / CHOSE))


def _knowing_old_rows(task: Task, record: Path) -> Task:
    """The rows that chose the scripts would flatter them, so they are kept out of the holdout."""
    own = fingerprints(task, task.train)
    if not record.is_file():
        task.notes.append(
            "The earlier run does not say which rows chose its scripts, so only --test rows are held out."
        )
        return replace(task, chose=own)
    try:
        task = replace(task, chose=(chose := np.load(record).astype(np.uint64)))
    except (ValueError, EOFError):
        raise InputError(f"{record} is damaged. Restore it, or remove it to refit with no holdout.") from None
    task.notes.append(
        f"{np.isin(own, chose).sum()} of the {len(own)} rows chose the scripts, so the holdout leaves them out."
    )
    # Where rows often repeat by chance, a test row that equals an old one is still a new row.
    if task.test and task.train.X.duplicated().mean() < 0.1:
        return replace(task, test=task.test.without_labels(np.isin(fingerprints(task, task.test), chose)))
    return task


def side_table(join: str, train: Path, run: FinishedRun) -> Path:
    """Finds a side table beside the newer data, among the run's own copies, or else where it was before."""
    old, data = split_join(join)[0], Path(run.history.brief.data)
    folders = (train.parent, run.path / "data", old.parent, data if data.is_dir() else data.parent)
    places = (folder / old.name for folder in folders)
    if found := next((place for place in places if place.is_file()), None):
        return found
    raise InputError(f"The side table {old.name} is not beside {train}, nor where it was. Give it with --join FILE.")


class _Recall:
    name = "Retriever"

    def speak(self, history: History, progress: Progress) -> Retrieved:
        assert history.brief.refitting
        return Retrieved(cases=[], replays=[Hit(case=case, similarity=0) for case in history.brief.refitting.scripts])


@dataclass(frozen=True)
class _SameBlend:
    scorer: Scorer
    folder: RunFolder
    levels: Levels
    """The newer rows can bring new levels, and another metric may not reward rounding."""
    name = "Blender"

    def speak(self, history: History, progress: Progress) -> Blend:
        """A script that failed on the newer data leaves its weight to the others."""
        assert history.brief.refitting
        attempts = history.baselines[1:]
        pairs = zip(attempts, history.brief.refitting.weights, strict=True)
        if not (weights := {attempt.number: weight for attempt, weight in pairs if attempt.score is not None}):
            why = one_line(attempts[0].error.strip().rpartition("\n")[2], 160)
            raise DsagentError(f"No script of the model runs on this data ({why}). `dsagent develop` finds others.")
        weights = {number: weight / sum(weights.values()) for number, weight in weights.items()}
        levels = {target: own for target, own in self.levels.items() if target in history.brief.refitting.rounded}
        blended = rounded(average({n: self.folder.validation_predictions(n) for n in weights}, weights), levels)
        self.folder.save_blend(blended)
        score, interval = self.scorer.score(blended), self.scorer.interval(blended)
        return Blend(weights=weights, levels=levels, score=score, interval=interval)
