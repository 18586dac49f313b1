"""An experiment consists of trials. Each is one run of a variant, with a model and a seed, on a task."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from dsagent.agents.settings import VARIANTS, Adaptation, Settings
from dsagent.runtime.errors import InputError, suggest
from dsagent.tasks.load.folder import is_task
from dsagent.tasks.option import parse

ADAPTATIONS = {
    "nearest": Adaptation(),
    "zero-shot": Adaptation(examples=0),
    "random": Adaptation(random_example=True),
    "advice": Adaptation(advice=True),
    "two-examples": Adaptation(examples=2),
    "three-examples": Adaptation(examples=3),
}
ORDER = (*VARIANTS, *ADAPTATIONS)
_GROUPS = {"development": VARIANTS, "deployment": tuple(ADAPTATIONS), "all": ORDER}


class Trial(BaseModel, frozen=True):
    task: str
    """This is the path of the task's folder, relative to the folder of all the tasks."""
    variant: str
    model: str
    seed: int

    @property
    def stage(self) -> str:
        return "deployment" if self.variant in ADAPTATIONS else "development"

    @property
    def folder(self) -> str:
        """Models whose names differ only in signs or letter case get folders of their own."""
        plain = re.sub(r"[^a-z0-9.]+", "-", self.model)[-60:]
        mark = f"-{hashlib.sha256(self.model.encode()).hexdigest()[:6]}" * (plain != self.model)
        return f"runs/{self.task}/{self.variant}_{plain}{mark}_{self.seed}"

    def settings(self, shared: Settings) -> Settings:
        own: dict[str, object] = {"model": self.model, "seed": self.seed}
        if self.model.partition(":")[0] in ("local", "none"):
            own |= {"base_url": None, "price": None}
        if self.stage == "development":
            own["variant"] = self.variant
        settings = parse(Settings, dict(shared) | own)
        has_replays = settings.uses_cases and settings.method.replays
        return settings if has_replays else settings.model_copy(update={"replays": None})


def find_tasks(folder: Path, out: Path) -> dict[str, Path]:
    """Returns the tasks by their paths relative to `folder`, which may itself be a task."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one that has a folder for each task.")
    seen = {out.resolve()}

    def within(place: Path) -> list[Path]:
        if place.resolve() in seen:
            return []
        seen.add(place.resolve())
        if is_task(place):
            return [place]
        children = (child for child in sorted(place.iterdir()) if child.is_dir() and not child.name.startswith("."))
        return [task for child in children for task in within(child)]

    if not (tasks := within(folder)):
        raise InputError(f"There is no task under {folder}. Each needs a folder with train.csv and task.yaml.")
    if inside := [task for task in tasks if out.resolve().is_relative_to(task.resolve())]:
        raise InputError(f"{out} lies inside the task {inside[0]}. Pass another --out.")
    return {folder.resolve().name if task == folder else task.relative_to(folder).as_posix(): task for task in tasks}


def choose_variants(names: Sequence[str], has_second_stage: bool) -> list[str]:
    """The whole protocol needs `full`, whose runs fill the bank, and something to deploy."""
    known = (*ORDER, *_GROUPS)
    if wrong := [name for name in names if name not in known]:
        raise InputError(f"There is no variant {wrong[0]!r}. {suggest(wrong[0], known, most=len(known))}")
    chosen = {variant for name in names for variant in _GROUPS.get(name, [name])}
    if has_second_stage or not chosen:
        chosen.add("full")
    if has_second_stage and not chosen & ADAPTATIONS.keys():
        chosen.add("nearest")
    return [variant for variant in ORDER if variant in chosen]


def is_possible(trial: Trial, protocol: str) -> bool:
    """With no model there is only replay."""
    return trial.model != "none" or (protocol == "ours" and trial.variant in ("full", "nearest"))
