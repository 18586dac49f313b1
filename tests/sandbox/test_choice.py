import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas
import pytest

from dsagent.runtime.errors import InputError
from dsagent.sandbox import choice, engine, images, installation
from dsagent.sandbox.base import SandboxUnavailable
from dsagent.sandbox.container import LABEL
from dsagent.sandbox.inside import landlock
from dsagent.sandbox.local import LocalSandbox


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")


def test_auto_falls_back_to_local_and_says_why(no_engine):
    if not landlock.version():
        pytest.skip("no Landlock here")
    said = []
    with choice.open_sandbox("auto", said.append) as sandbox:
        assert sandbox.name == "local"
    assert "Sandbox: local" in said[0]
    assert "no engine answers" in said[0]


@pytest.mark.parametrize(
    ("system", "remedy"), [("linux", "--sandbox unconfined"), ("darwin", "Colima"), ("win32", "WSL")]
)
def test_auto_never_runs_unconfined(no_engine, monkeypatch, system, remedy):
    monkeypatch.setattr(landlock, "version", lambda: 0)
    monkeypatch.setattr(choice.sys, "platform", system)
    with pytest.raises(InputError, match=f"No sandbox can confine.*{remedy}"):
        choice.open_sandbox("auto", print)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_unconfined_starts_when_asked_for_and_warns():
    said = []
    with choice.open_sandbox("unconfined", said.append) as sandbox:
        assert "pandas" in sandbox.libraries
    assert "NO PROTECTION" in said[0]


@pytest.mark.parametrize("place", [".colima/default/docker.sock", ".docker/run/docker.sock"])
def test_engines_in_the_home_folder_are_found(monkeypatch, place):
    with tempfile.TemporaryDirectory() as home, socket.socket(socket.AF_UNIX) as server:
        monkeypatch.setenv("HOME", home)
        assert f"unix://{home}/{place}" not in list(engine.addresses())
        Path(home, place).parent.mkdir(parents=True)
        server.bind(f"{home}/{place}")
        assert f"unix://{home}/{place}" in list(engine.addresses())


def test_a_limit_on_threads_reaches_lightgbm(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    count = [sys.executable, "-c", "import joblib; print(joblib.cpu_count(only_physical_cores=True))"]
    assert subprocess.check_output(count, env=installation.environment(), text=True) == "1\n"


def test_data_among_the_libraries_is_noticed():
    assert LocalSandbox().shares(Path(installation.library_folders()[0], "data.csv"))
    assert not LocalSandbox().shares(Path.cwd())


@pytest.mark.service
@pytest.mark.parametrize("each_sandbox", ["docker"], indirect=True)
def test_the_container_is_set_up_as_promised(each_sandbox):
    container = engine.connect().containers.list(filters={"label": f"{LABEL}={os.getpid()}"})[0].attrs
    host = container["HostConfig"]
    assert container["Config"]["User"].partition(":")[0] not in ("", "0", "root")
    assert (host["NetworkMode"], host["ReadonlyRootfs"], host["CapDrop"]) == ("none", True, ["ALL"])
    assert 0 < host["Memory"] == host["MemorySwap"]
    assert host["PidsLimit"] > 0
    assert not any(mount["RW"] for mount in container["Mounts"])


class Engine:
    """Records a build, and fails it if told to."""

    def __init__(self, steps):
        self.api = self.images = self
        self.steps, self.builds = steps, []

    def get(self, name):
        if name not in self.builds:
            raise images.ImageNotFound(name)

    def build(self, tag, **_):
        self.builds.append(tag)
        return self.steps


def test_the_image_is_built_once_with_the_installed_versions():
    client, said = Engine([{"stream": "Step 1/7 : ARG PYTHON"}]), []
    assert images.built_image(client, said.append) == images.built_image(client, said.append)
    assert len(client.builds) == 1
    assert "Building" in said[0]
    assert f"pandas=={pandas.__version__}\n".encode() in images.build_context()["requirements.txt"]


def test_a_failed_build_says_why():
    with pytest.raises(SandboxUnavailable, match="no space left"):
        images.built_image(Engine([{"error": "no space left"}]), print)
