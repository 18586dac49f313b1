"""Loads a script and calls it, in the same way in a sandbox and in an export.

Both carry their folder away without the rest of dsagent, so `dsagent/runtime/script.py` is a link to this file.
"""

import importlib.util
import random
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd


class ContractError(Exception):
    """The script ran, but not as the contract says."""


def load_script(path: str, **functions: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("solution", path)
    assert spec is not None
    script = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    exec(compile(Path(path).read_bytes(), path, "exec"), script.__dict__)
    for name, arguments in functions.items():
        if not callable(getattr(script, name, None)):
            raise ContractError(f"The script does not define {name}({arguments}).")
    return script


def seed(number: int) -> None:
    random.seed(number)
    np.random.seed(number)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(number)


def fitted(script: ModuleType, features: pd.DataFrame, targets: pd.DataFrame, task: dict[str, Any]) -> bytes:
    model = script.fit(features, targets.iloc[:, 0] if targets.shape[1] == 1 else targets, task)
    if model is None:
        raise ContractError("fit returned None. It must return the fitted model.")
    # Saved by value, and with `predict`, the file holds the script's own classes and lambdas.
    cloudpickle.register_pickle_by_value(script)
    return bytes(cloudpickle.dumps((model, script.predict)))


def as_arrays(result: object) -> tuple[np.ndarray[Any, Any], list[str]]:
    """Returns the values that `predict` gave, and the names of their columns if they have any."""
    if result is None:
        raise ContractError("predict returned None. It must return a row for each row of X.")
    names = [str(name) for name in result.columns] if isinstance(result, pd.DataFrame) else []
    values = np.asarray(result)
    return values if values.dtype.kind in "biuf" else values.astype(str), names
