"""Runs the trials that an experiment's folder lacks."""

import math
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from dsagent.agents.messages import Retained
from dsagent.agents.models.base import Terms
from dsagent.agents.models.choice import prepare_model
from dsagent.agents.settings import Settings
from dsagent.bench import parcels
from dsagent.bench.pools import open_pool
from dsagent.bench.records import Records
from dsagent.bench.rows import Row
from dsagent.bench.tables import publish
from dsagent.bench.trials import Trial, choose_variants, find_tasks, is_possible
from dsagent.bench.worker import Order
from dsagent.casebank import rivals
from dsagent.casebank.case import Case
from dsagent.casebank.exchange import to_lines
from dsagent.consent import stated_in
from dsagent.environment import open_bank
from dsagent.orchestration.runs.transcript import read_run
from dsagent.request import EMBEDDED_SECONDS
from dsagent.runtime.errors import InputError, counted
from dsagent.runtime.formats.files import write_atomically

COMPARED = ("protocol", "iterations", "replays", "script_seconds", "max_seconds", "max_cost", "context_tokens")
"""All the runs of an experiment share these settings. Tasks, variants, models and seeds can be added later."""


@dataclass(frozen=True)
class Experiment:
    tasks: Path
    out: Path
    settings: Settings = field(default_factory=Settings)
    variants: Sequence[str] = ()
    models: Sequence[str] = ("local",)
    seeds: Sequence[int] = (0,)
    then_deploy: Path | None = None
    """These tasks are deployed on, with only the cases that the others retained."""
    workers: int | None = None
    scheduler: str | None = None
    allow: Sequence[str] = ()
    """The tasks' folders may name these Python metrics, each written as FILE.py:NAME."""

    def run(self, say: Callable[[str], None], heard: Callable[[Row, int, int], None]) -> list[Row]:
        """`heard` gets each new row, how many trials are done, and how many there are. Returns these trials' rows."""
        folders = {"development": find_tasks(self.tasks, self.out)}
        folders["deployment"] = find_tasks(self.then_deploy, self.out) if self.then_deploy else folders["development"]
        trials = self._trials(folders, say)
        with_code = self._with_own_metrics(trials.values())
        shared = self.settings.model_dump(include={*COMPARED, "shipped_cases", "embedder", "samples"})
        with (
            open_pool(self.workers, self.scheduler, say) as pool,
            Records.open(self.out, shared | {"then_deploy": bool(self.then_deploy)}) as records,
        ):
            digests = {folder: parcels.digest(folder) for folder in set(trials.values())}
            finished = records.finished
            for trial, folder in trials.items():
                if (row := finished.get(trial.folder)) and row.data != digests[folder]:
                    raise InputError(f"{folder} has changed since its runs in {self.out}. Pass another --out.")
            waiting = [trial for trial in trials if trial.folder not in finished]
            done = len(trials) - len(waiting)
            say(f"{counted(len(trials), 'run')} on {counted(len(digests), 'task')}, of which {done} are done.")
            for stage in folders:
                bank = self._bank(stage, records, say)
                orders = (
                    Order(trial=t, settings=self._settings(t), bank=bank, own_metric=trials[t] in with_code)
                    for t in waiting
                    if t.stage == stage
                )
                for order, delivery in pool((order, trials[order.trial]) for order in orders):
                    row = records.add(order.trial, delivery, digests[trials[order.trial]])
                    publish(records, self.settings.protocol)
                    heard(row, done := done + 1, len(trials))
            publish(records, self.settings.protocol)
            return [records.rows[trial.folder] for trial in trials]

    def _trials(self, folders: dict[str, dict[str, Path]], say: Callable[[str], None]) -> dict[Trial, Path]:
        """Trials go seed by seed and task by task, so that an experiment cut short still compares like with like."""
        variants, trials = choose_variants(self.variants, bool(self.then_deploy)), {}
        for stage, tasks in folders.items():
            for seed, task, model, variant in product(self.seeds, tasks, self.models, variants):
                trial = Trial(task=task, variant=variant, model=model, seed=seed)
                if trial.stage == stage and is_possible(trial, self.settings.protocol):
                    trials[trial] = tasks[task]
        if not trials:
            raise InputError("With --model none, only the variants full and nearest can run, under our protocol.")
        if self.settings.iterations < 1 and set(self.models) != {"none"}:
            raise InputError("--iterations 0 leaves the model out. Give 1 or more, or --model none.")
        if "local" in self.models and (self.settings.max_seconds or math.inf) < EMBEDDED_SECONDS:
            raise InputError(f"The embedded model needs --max-seconds {EMBEDDED_SECONDS}. Give that, or --model none.")
        by_model = {trial.model: self._settings(trial) for trial in trials}
        # A cluster's workers have keys and endpoints of their own.
        for settings in () if self.scheduler else by_model.values():
            prepare_model(settings.model, settings.base_url, say, Terms(price=settings.price))
        return trials

    def _with_own_metrics(self, folders: Iterable[Path]) -> set[Path]:
        """Such a metric runs outside the sandbox, so the user must have named each one."""
        specs = {folder: stated_in(folder) for folder in dict.fromkeys(folders)}
        metrics = {folder: str(spec.metric) for folder, spec in specs.items() if spec.has_own_metric}
        allowed = {Path(name).absolute() for name in self.allow}
        if unnamed := [metric for metric in metrics.values() if Path(metric).absolute() not in allowed]:
            raise InputError(
                "A task's metric is Python code, which would run outside the sandbox. If you have checked it and "
                f"want it, pass {' '.join(shlex.join(('--allow', metric)) for metric in unnamed)}"
            )
        return set(metrics)

    def _settings(self, trial: Trial) -> Settings:
        settings = trial.settings(self.settings).model_copy(update={"bank": None})
        if self.then_deploy and trial.stage == "deployment" and trial.variant != "advice":
            return settings.model_copy(update={"shipped_cases": False})
        return settings

    def _bank(self, stage: str, records: Records, say: Callable[[str], None]) -> str:
        """Returns the bank as JSON Lines. It is frozen once a run has finished with it."""
        is_retained = bool(self.then_deploy) and stage == "deployment"
        path = self.out / ("retained.jsonl" if is_retained else "bank.jsonl")
        if not any(row.stage == stage or not is_retained for row in records.finished.values()):
            if is_retained:
                write_atomically(path, to_lines(_retained(records), []))
            else:
                bank = open_bank(say, self.settings.bank, shipped_cases=False, embedder=self.settings.embedder)
                write_atomically(path, to_lines(bank.cases(), bank.track_records()))
        text = path.read_text(encoding="utf-8")
        if is_retained:
            say(f"Deploying with the {counted(len(text.splitlines()), 'case')} in {path}.")
        return text


def _retained(records: Records) -> list[Case]:
    """Returns the cases that the variant `full` retained. Of those with the same id, the best is kept."""
    cases: dict[str, Case] = {}
    for folder in sorted(folder for folder, row in records.finished.items() if row.variant == "full"):
        for message in read_run(records.path / folder).all(Retained):
            if (case := message.draft) and (case.id not in cases or rivals.is_better(case, than=cases[case.id])):
                cases[case.id] = case
    return list(cases.values())
