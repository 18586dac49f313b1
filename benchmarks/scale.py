"""Time and peak memory as a made-up table grows: of reading it, and of a whole run with no language model.

python benchmarks/scale.py ROWS[xNUMBERS]... [-- options for dsagent develop]

Without `--`, only `dsagent inspect --target y` is measured, beside `pandas.read_csv`. Each is a process of its own, so
its times include starting Python and the imports. A table of 100 rows shows what those cost.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from watching import watch


def table(rows: int, numbers: int = 16) -> pd.DataFrame:
    """An id, some numbers, three categories, a date and a target of two classes."""
    rng = np.random.default_rng(0)
    made = pd.DataFrame(rng.normal(size=(rows, numbers)).round(4)).add_prefix("x")
    for count in (3, 30, 300):
        made[f"of_{count}"] = [f"kind {number}" for number in rng.integers(count, size=rows)]
    signal = made.x0 * made.x1 + np.sin(2 * made.x2) + (made.of_3 == "kind 1") + rng.normal(size=rows)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=rows), "D")
    return made.assign(id=range(rows), day=day, y=np.where(signal > 0.5, "yes", "no"))


def processor_seconds() -> float:
    """Returns the time that the processes which have ended spent on a processor."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(shapes: list[str], options: list[str] | None) -> None:
    names = ["rows", "columns", "MB", "read_csv, s", "CPU s", "inspect, s", "CPU s", "GB"]
    names += [] if options is None else ["develop, s", "CPU s", "GB", "scripts that ran", "ROC AUC"]
    print(f"| {' | '.join(names)} |\n" + "|---" * len(names) + "|")
    for shape in shapes:
        with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
            data, run, made = Path(folder, "table.csv"), Path(folder, "run"), table(*map(int, shape.split("x")))
            made.to_csv(data, index=False)
            cells = [f"{len(made):,}", f"{made.shape[1]:,}", f"{data.stat().st_size / 1e6:.0f}"]
            started, spent = time.monotonic(), processor_seconds()
            subprocess.run([sys.executable, "-c", "import pandas, sys; pandas.read_csv(sys.argv[1])", data], check=True)
            cells += [f"{time.monotonic() - started:.1f}", f"{processor_seconds() - spent:.1f}"]
            develop = [] if options is None else [["develop", "--model", "none", "--out", str(run), *options]]
            for command in (["inspect"], *develop):
                spent = processor_seconds()
                usage = watch([*command, str(data), "--target", "y"], log, {**os.environ, "DSAGENT_HOME": folder})
                if usage.status:
                    sys.exit(Path(log.name).read_text())
                cells += [f"{usage.seconds:.1f}", f"{processor_seconds() - spent:.1f}", f"{usage.gigabytes:.2f}"]
            if develop:
                result = json.loads((run / "result.json").read_text())
                cells += [str(len(list(run.glob("attempts/[1-9]*")))), f"{result['test']:.3f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    if not split:
        sys.exit(__doc__)
    main(arguments[:split], arguments[split + 1 :] if "--" in arguments else None)
