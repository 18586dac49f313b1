"""Real worker processes on loopback."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

from dsagent.bench import pools
from support import ScriptedModel, chat_endpoint, eventually, linear_table, write_csv


@pytest.fixture
def arguments(sandbox, tmp_path):
    (folder := tmp_path / "tasks/lines").mkdir(parents=True)
    write_csv(folder / "train.csv", linear_table(40))
    write_csv(folder / "later.csv", linear_table(20, 1))
    (folder / "task.yaml").write_text("target: y\nvalid: later.csv")
    return ["bench", "tasks", "--out", "out", "--variant", "no-cases", "--iterations", "1", "--model", "m"]


def trials_of(pid):
    return [child for child in psutil.Process(pid).children() if "dsagent.bench.worker" in child.cmdline()]


@pytest.mark.service
def test_a_worker_that_is_killed_loses_no_result_and_doubles_none(arguments, dsagent, tmp_path):
    model, once, orphans = ScriptedModel(), threading.Lock(), []
    answer = model.answer

    def kill_a_worker(prompt):
        if once.acquire(blocking=False):
            # By now every trial has been sent, and the workers must do without the folder.
            shutil.rmtree(tmp_path / "tasks")
            victim = next(worker for worker in workers if trials_of(worker.pid))
            orphans.extend(psutil.Process(victim.pid).children(recursive=True))
            victim.kill()
        return answer(prompt)

    model.answer = kill_a_worker
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **private) as cluster, Client(cluster) as client, chat_endpoint(model) as url:
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen(command, cwd=tmp_path.parent, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            where = ["--base-url", url, "--scheduler", cluster.scheduler_address]
            status, output, errors = dsagent(*arguments, "--seeds", 3, *where)
            assert sorted(worker.poll() is None for worker in workers) == [False, True]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert status == 0, errors
    results = pd.read_csv("out/results.csv")
    assert (list(results.seed), set(results.status), output.count("/3] ")) == ([0, 1, 2], {"completed"}, 3)
    assert orphans
    assert eventually(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in orphans))


@pytest.mark.service
def test_a_local_cluster(arguments):
    Path("tasks/empty").mkdir()
    Path("tasks/empty/train.csv").write_text("")
    with chat_endpoint(ScriptedModel()) as url:
        command = [sys.executable, "-m", "dsagent", *arguments, "--base-url", url, "--workers", "2"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    results = pd.read_csv("out/results.csv")
    assert list(results.status) == ["failed", "completed"]
    assert "train.csv" in results.error[0]


def test_a_scheduler_that_is_not_there_is_named(arguments, dsagent, dead_url, monkeypatch):
    monkeypatch.setattr(pools, "CONNECT_SECONDS", 0.2)
    status, _, errors = dsagent(*arguments, "--scheduler", dead_url.replace("http", "tcp"))
    assert status == 2
    assert "Cannot reach a Dask scheduler at tcp://127.0.0.1" in errors
