"""Runs trials, either here one after the other, or on a Dask cluster."""

import logging
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from dsagent.bench import parcels
from dsagent.bench.worker import Delivery, Order, deliver
from dsagent.runtime.errors import DsagentError, InputError, one_line, without_secrets

Work = Iterable[tuple[Order, Path]]
Pool = Callable[[Work], Iterator[tuple[Order, Delivery]]]
"""A pool yields each order's delivery once, as soon as it is ready."""
CONNECT_SECONDS = 10


@contextmanager
def open_pool(workers: int | None, scheduler: str | None, say: Callable[[str], None]) -> Iterator[Pool]:
    if workers is None and scheduler is None:
        yield lambda work: ((order, deliver(order, task)) for order, task in work)
        return
    if workers is not None and (scheduler is not None or workers < 1):
        raise InputError("Give either --workers, with 1 or more, or --scheduler.")
    try:
        import distributed
    except ImportError:
        raise InputError("--workers and --scheduler need Dask. Install it with: pip install 'dsagent[dask]'") from None
    dask: Any = distributed
    with ExitStack() as stack:
        # A trial's memory is its own process's, which Dask should not judge.
        alone = {"threads_per_worker": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL}
        private = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        }
        where = stack.enter_context(dask.LocalCluster(n_workers=workers, **alone, **private)) if workers else scheduler
        try:
            client = stack.enter_context(dask.Client(where, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {without_secrets(str(scheduler))} ({one_line(error, 120)}). "
                "Start it, and give its address as tcp://HOST:8786."
            ) from None
        if not client.nthreads():
            say("The cluster has no worker yet. The runs wait for one.")
        yield partial(_on_cluster, dask, client, workers)


def _on_cluster(dask: Any, client: Any, workers: int | None, work: Work) -> Iterator[tuple[Order, Delivery]]:
    """Dask gives a lost worker's trial to another. Only a few wait at a time, since each holds its task's files."""
    waiting, running, finishing = iter(work), dict[Any, Order](), dask.as_completed(loop=client.loop)
    pack = lru_cache(maxsize=1)(parcels.pack)
    while True:
        try:
            room = sum(client.nthreads().values()) + 1 - len(running)
        except OSError as error:
            raise DsagentError(f"The Dask scheduler is gone ({one_line(error, 120)}). Repeat the command.") from None
        for order, task in islice(waiting, max(0, room)):
            with warnings.catch_warnings():
                # Files that were scattered, as it advises, would be lost with their worker.
                warnings.filterwarnings("ignore", "Sending large graph")
                future = client.submit(_on_worker, order, pack(task), workers, pure=False)
            running[future] = order
            finishing.add(future)
        if not running:
            return
        future = next(finishing)
        try:
            delivery = future.result()
        except Exception as error:
            delivery = Delivery(None, f"The cluster could not run it ({type(error).__name__}: {one_line(error)}).")
        yield running.pop(future), delivery
        future.release()


def _on_worker(order: Order, task: bytes, workers: int | None) -> Delivery:
    """The workers of a local cluster are named by number, and each keeps to its share of the cores."""
    from distributed import get_worker

    if not workers:
        return deliver(order, task)
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))
    place = int(str(get_worker().name)) % workers
    return deliver(order, task, cores[place::workers] or [cores[place % len(cores)]])
