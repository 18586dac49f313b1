"""Runs a run's model on new rows in the sandbox, for `dsagent predict`."""

import json
import math
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from dsagent.agents.messages import Attempt
from dsagent.agents.scripts import syntax
from dsagent.orchestration.evaluation.products import ScriptFailed, unpack
from dsagent.orchestration.evaluation.supplies import supply
from dsagent.orchestration.runs.finished_run import FinishedRun
from dsagent.orchestration.runs.observer import Observer
from dsagent.runtime.errors import DsagentError, InputError
from dsagent.runtime.saved import Member
from dsagent.runtime.serving import Order, Report, serve
from dsagent.sandbox.base import Sandbox
from dsagent.sandbox.inside.names import FEATURES, MODEL, TASK

PATIENCE = 20
"""A batch may take so many times as long as the run measured, on top of `--script-seconds`."""


def predict(
    run: FinishedRun, order: Order, start: Callable[[], AbstractContextManager[Sandbox]], observer: Observer
) -> Report:
    """The sandbox is started only once the first rows have been read."""
    with ExitStack() as stack:

        @cache
        def sandbox() -> Sandbox:
            observer.working("Setup", "starting the sandbox")
            started = stack.enter_context(start())
            _compare_versions(run, started, observer)
            return started

        def call(member: Member, model: Path, X: pd.DataFrame) -> tuple[NDArray[Any], list[str]]:
            ms = run.history.all(Attempt)[member.attempt].predict_ms or 0
            seconds = max(60, run.history.brief.settings.script_seconds) + PATIENCE * ms * len(X) / 1e6
            files = {TASK: json.dumps(member.task).encode(), FEATURES: X.to_parquet(index=False)}
            try:
                supply(sandbox(), member.code, math.inf, lambda text: observer.working("Setup", text))
                outcome = sandbox().run("predict", files | {MODEL: model.read_bytes()}, seconds)
                if outcome.status != "ok":
                    raise ScriptFailed(outcome.status, outcome.error)
            except ScriptFailed as failure:
                raise DsagentError(
                    f"Script {member.attempt} failed on these rows ({failure.last_line}). Nothing was written."
                ) from None
            return unpack(outcome.product)[:2]

        return serve(run.model, order, call, lambda rows: observer.working("Predicting", f"{rows:,} rows done"))


def _compare_versions(run: FinishedRun, sandbox: Sandbox, observer: Observer) -> None:
    description, remedy = run.model.description, "`dsagent refit` makes the model anew."
    if (python := description["python"]) not in (None, sandbox.python):
        raise InputError(f"The model was saved by Python {python}, and this sandbox has {sandbox.python}. {remedy}")
    used = {"numpy", "pandas"}.union(*(syntax.imported_modules(member.code) for member in run.model.members))
    changed = [
        f"{name} {version} is now {sandbox.libraries.get(name, 'missing')}"
        for name, version in description["libraries"].items()
        if name in used and sandbox.libraries.get(name) != version
    ]
    if changed:
        observer.notice(
            f"Libraries have changed since the model was saved: {', '.join(changed)}. If it fails, {remedy}"
        )
