"""Runs one trial in its own process and with its own bank, so that it can neither teach nor crash another."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from dsagent import __version__
from dsagent.agents.settings import Settings
from dsagent.bench import parcels
from dsagent.bench.trials import ADAPTATIONS, Trial
from dsagent.runtime.errors import explain, one_line


class Order(BaseModel, frozen=True):
    trial: Trial
    settings: Settings
    bank: str
    """This holds the bank's cases and track records, as JSON Lines."""
    own_metric: bool = False
    """Whether the user has allowed the Python metric that the task's folder names."""
    version: str = __version__


@dataclass(frozen=True)
class Delivery:
    run: bytes | None
    """This is the run's folder as a zip file, without the fitted models and the folds' predictions."""
    error: str | None = None


def deliver(order: Order, task: Path | bytes, cores: Sequence[int] = ()) -> Delivery:
    """Runs the trial on the given cores, or on all of them if none is given."""
    if order.version != __version__:
        return Delivery(None, f"A worker has dsagent {__version__}, not {order.version}. Install the same on each.")
    with tempfile.TemporaryDirectory(prefix="dsagent-trial-") as name:
        scratch = Path(name)
        if isinstance(task, bytes):
            task = parcels.unpack(task, scratch / "task" / Path(order.trial.task).name)
        error, run = in_child(order, task.absolute(), scratch, cores), scratch / "run"
        for bulky in ("model", "attempts"):
            shutil.rmtree(run / bulky, ignore_errors=True)
        return Delivery(parcels.pack(run) if run.is_dir() else None, error)


def in_child(order: Order, task: Path, scratch: Path, cores: Sequence[int]) -> str | None:
    """Runs the trial in a child process, and returns what went wrong, if anything."""
    (scratch / "order.json").write_text(order.model_dump_json(), encoding="utf-8")
    command = [sys.executable, "-P", "-m", __name__, str(task), str(scratch), *map(str, cores)]
    environment = os.environ | ({"OMP_NUM_THREADS": str(len(cores))} if cores else {})
    with (
        (scratch / "output").open("wb") as output,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=environment, start_new_session=True
        ) as child,
    ):
        status = child.wait()
    last = (scratch / "output").read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
    if status < 0 or (status and not last):
        return f"The run was ended with status {status}, perhaps for lack of memory."
    return one_line(last, 1000) + "." if status else None


def carry_out(order: Order, task: Path, scratch: Path) -> None:
    from dsagent import api, consent
    from dsagent.casebank.exchange import read_lines
    from dsagent.casebank.stores import FolderStore
    from dsagent.orchestration.runs.observer import Observer
    from dsagent.request import RunRequest
    from dsagent.tasks.spec import TaskSpec

    if order.bank:
        (scratch / "bank.jsonl").write_text(order.bank, encoding="utf-8")
        FolderStore(scratch / "bank").write(*read_lines(scratch / "bank.jsonl", ()))
    settings, out = order.settings.model_copy(update={"bank": str(scratch / "bank")}), scratch / "run"
    spec = TaskSpec(metric=consent.stated_in(task).metric if order.own_metric else None)
    api.start(RunRequest(task, settings, spec, ADAPTATIONS.get(order.trial.variant), out=out), Observer())


def _main(task: str, scratch: str, *cores: str) -> None:
    def end_with_parent() -> None:
        # The input closes when the parent leaves, by kill -9 too.
        os.read(0, 1)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    if cores and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, map(int, cores))
    try:
        carry_out(Order.model_validate_json(Path(scratch, "order.json").read_bytes()), Path(task), Path(scratch))
    except Exception as error:
        print(f"\n{one_line(explain(error), 1000)}", flush=True)
        os._exit(1)
    # Unloading torch takes seconds.
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
