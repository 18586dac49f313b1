"""Is the first replay better from a bank that has seen other tasks than from a cold one?

python benchmarks/learning.py LEARNT OUT TASK...

LEARNT is a folder of runs that development.py made. Only their track records count: retained scripts are removed.
Where the two banks choose alike, nothing is run. Otherwise each deploys with no model, which replays its first choice.
"""

import random
import statistics
import subprocess
import sys
from pathlib import Path

from peers import error

from dsagent.agents.cases.selection import order_replays
from dsagent.environment import open_bank
from dsagent.orchestration.runs.result import Result
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.profile.summarising import summarise
from dsagent.tasks.scoring.splits import make_split

ORDERS = 10


def dsagent(*arguments: object) -> int:
    return subprocess.run([sys.executable, "-m", "dsagent", *map(str, arguments)], capture_output=True).returncode


def first_replays(task: Path, bank: Path) -> tuple[str, list[str]]:
    """By the shipped priors; and with equal ones, for each of some orders in which the cases might be listed."""
    loaded, opened = load_task(task), open_bank(print, bank=str(bank))
    summary, records, cases = summarise(loaded, make_split(loaded, 0)), opened.track_records(), opened.cases()
    level = [case.model_copy(update={"prior": 0.5}) for case in cases if "solution" in case.banks]
    lists = [cases, *(random.Random(seed).sample(level, len(level)) for seed in range(ORDERS))]
    first, *others = (order_replays(listed, summary, records)[0].id for listed in lists)
    return first, others


def test_error(task: Path, bank: Path, run: Path) -> float:
    if dsagent("deploy", task, "--bank", bank, "--out", run, "--model", "none"):
        sys.exit(f"The run in {run} failed.")
    result = Result.model_validate_json((run / "result.json").read_text())
    assert result.test is not None
    return error(result, result.test)


def main(learnt: Path, out: Path, *tasks: Path) -> None:
    banks, ratios, agreeing = (out / "cold", out / "warm"), [], []
    for bank in banks:
        bank.mkdir(parents=True)
    for run in sorted(learnt.glob("*/run")):
        dsagent("cases", "promote", run, "--bank", banks[1])
    if retained := [case.id for case in open_bank(print, bank=str(banks[1])).cases() if case.origin != "shipped"]:
        dsagent("cases", "remove", *retained, "--bank", banks[1])
    print(f"{len(open_bank(print, bank=str(banks[1])).track_records())} track records\n")
    print("| task | cold bank | warm bank | test error, warm over cold |\n" + "|---" * 4 + "|")
    for task in tasks:
        (cold, untaught), (warm, taught) = (first_replays(task, bank) for bank in banks)
        agreeing.append((untaught.count(cold) / ORDERS, taught.count(cold) / ORDERS))
        errors = [test_error(task, b, out / f"{task.name}-{b.name}") for b in banks] if cold != warm else [1.0, 1.0]
        ratios.append(errors[1] / errors[0])
        print(f"| {task.name} | {cold} | {warm} | {ratios[-1]:.3f} |", flush=True)
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.3f}")
    before, after = map(sum, zip(*agreeing, strict=True))
    print(
        f"With equal priors, the first choice is that of the shipped ones on {before:.1f} cold, and {after:.1f} warm."
    )


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
