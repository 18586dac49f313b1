"""Tests the model, the sandbox and the case bank by using them. A check that fails raises an error with the remedy."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from dsagent.agents.models.base import Request
from dsagent.agents.models.choice import prepare_model
from dsagent.agents.prompts import render
from dsagent.agents.scripts import replies, syntax
from dsagent.casebank.bank import CaseBank
from dsagent.orchestration.evaluation.products import unpack
from dsagent.runtime.errors import DsagentError, counted, one_line
from dsagent.sandbox.choice import open_sandbox
from dsagent.sandbox.inside.names import FEATURES, LIBRARIES, MODEL, SCRIPT, TARGETS, TASK

Say = Callable[[str], None]

_SCRIPT = """
from sklearn.linear_model import LinearRegression

def fit(X, y, task):
    return LinearRegression(n_jobs=2).fit(X, y)

def predict(model, X):
    return model.predict(X)
"""


def check_model(name: str, base_url: str | None, say: Say) -> str:
    if (model := prepare_model(name, base_url, say)()) is None:
        return "no model is chosen, so runs only replay cases"
    system, user = render("adapter_system", small=model.small), render("doctor")
    started = time.monotonic()
    reply = model.complete(
        Request(system=system, user=user, start="```python\n", stop=("\n```",), max_tokens=80), lambda _: None
    )
    if "double" not in syntax.functions(replies.script(reply.text) or ""):
        remedy = (
            "Allow longer replies at the server." if reply.cut else "Choose an instruction-tuned model with --model."
        )
        raise DsagentError(
            f"{model.name} wrote no function when asked for one ({one_line(repr(reply.text), 80)}). {remedy}"
        )
    return f"{model.name} wrote a function in {time.monotonic() - started:.1f} s"


def check_sandbox(choice: str, say: Say) -> str:
    X = pd.DataFrame({"x": [1.0, 2.0, 3.0]})
    files = {SCRIPT: _SCRIPT.encode(), TASK: b'{"seed": 0}', FEATURES: X.to_parquet()}
    remedy = "Reinstall dsagent's dependencies, or choose another with --sandbox."
    with open_sandbox(choice, say) as sandbox:
        outcome = sandbox.run("fit", files | {TARGETS: (2 * X).to_parquet()}, 60)
        outcome = sandbox.run("predict", files | {MODEL: outcome.product}, 60) if outcome.status == "ok" else outcome
    if outcome.status != "ok" or not np.allclose(unpack(outcome.product)[0], 2 * X.x):
        raise DsagentError(
            f"A script went wrong in the {sandbox.name} sandbox ({one_line(outcome.error or 'wrong values')}). {remedy}"
        )
    if lacking := [LIBRARIES[module] for module in LIBRARIES.keys() - sandbox.libraries.keys()]:
        hint = (
            "LightGBM needs OpenMP: `apt install libgomp1` or `brew install libomp`."
            if "lightgbm" in lacking
            else remedy
        )
        raise DsagentError(f"Scripts run, but cannot import {', '.join(sorted(lacking))}. {hint}")
    return f"a script was fitted, saved and asked to predict in the {sandbox.name} sandbox"


def check_bank(bank: CaseBank) -> str:
    bank.check()
    if not (cases := bank.cases()):
        raise DsagentError("It has no case. Add some with `dsagent cases add`, or leave out --no-shipped-cases.")
    others = {case.id for case in cases[:-5]}
    if bank.search(cases[-1].key, 1, without=others)[0].case.key != cases[-1].key:
        raise DsagentError(f"A search for {cases[-1].id} found another case. Delete the bank's index folder.")
    own, records = sum(case.origin != "shipped" for case in cases), len(bank.track_records())
    held = f"{len(cases)} cases, {own} of them yours, and {counted(records, 'track record')}"
    return f"{bank.location} has {held}, and a search works"
