"""Runs `--model none` against FLAML with 30 seconds each, and with 60 against AutoGluon's 120, on tabular tasks.

python benchmarks/racing.py PYTHON OUT TASK...

PYTHON is an interpreter that has both rivals. Their budget is for fitting alone, and ours for the whole command.
Runs that are in OUT are kept.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from development import measure
from peers import error

from dsagent.orchestration.runs.result import Result
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.scoring.scorer import Scorer
from dsagent.tasks.spec import TaskSpec

RACES = {"flaml": (30, 30), "autogluon": (60, 120)}
"""Our seconds, and theirs."""


def ours(task: Path, out: Path, seconds: int) -> Result:
    if not out.exists():
        measure(task, out, ["--model", "none", "--max-seconds", str(seconds)])
    return Result.model_validate_json((out / "run/result.json").read_text())


def theirs(python: str, rival: str, task: Path, out: Path, seconds: int) -> tuple[float, float]:
    """The test score by our own scorer, and the seconds taken."""
    predictions, took = out / f"{rival}.csv", out / f"{rival}.seconds"
    if not took.exists():
        command, started = [python, str(Path(__file__).with_name("rival.py")), rival, str(seconds)], time.monotonic()
        with (out / f"{rival}.txt").open("w") as log:
            subprocess.run([*command, task, predictions], stdout=log, stderr=log, check=True)
        took.write_text(str(time.monotonic() - started))
    loaded = load_task(task, TaskSpec())
    assert loaded.test
    return Scorer(loaded, loaded.test).score(pd.read_csv(predictions)), float(took.read_text())


def main(python: str, out: Path, tasks: list[Path]) -> None:
    ratios: dict[str, list[float]] = {rival: [] for rival in RACES}
    print("| task | metric | rival | ours | s | theirs | s | error ratio |\n" + "|---" * 8 + "|")
    for task in tasks:
        for rival, (our_seconds, their_seconds) in RACES.items():
            result = ours(task, out / task.name / str(our_seconds), our_seconds)
            score, took = theirs(python, rival, task, out / task.name, their_seconds)
            assert result.test is not None
            ratios[rival].append(ratio := error(result, result.test) / error(result, score))
            cells = f"{result.test:.4g} | {result.seconds:.0f} | {score:.4g} | {took:.0f} | {ratio:.3f}"
            print(f"| {task.name} | {result.metric} | {rival} | {cells} |", flush=True)
    for rival, values in ratios.items():
        print(f"\n{rival}: {statistics.geometric_mean(values):.3f} over {len(values)}")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), [Path(name) for name in sys.argv[3:]])
