"""Pretrained models reach a sandbox read-only, and heavy libraries are imported once."""

import uuid

import pandas as pd
import pytest
from docker.types import Mount

from dsagent.sandbox import engine, volume, weights

FILES = {"task.json": b'{"seed": 0}'} | dict.fromkeys(["X.parquet", "y.parquet"], pd.DataFrame({"a": [1]}).to_parquet())


def run(sandbox, *lines):
    code = "\n".join(["import pathlib, sys", *lines, "fit = predict = lambda *_: 1"])
    return sandbox.run("fit", FILES | {"solution.py": code.encode()}, 120)


@pytest.fixture
def model(monkeypatch, tmp_path):
    """A model in a cache like Hugging Face's, which has a token beside it."""
    monkeypatch.setattr(weights, "folder", lambda: tmp_path / "pretrained")
    snapshot = tmp_path / "hub/snapshots" / ("a" * 40)
    snapshot.mkdir(parents=True)
    (tmp_path / "hub/token").write_text("secret")
    (tmp_path / "hub/blob").write_text("weights")
    (snapshot / "config.json").symlink_to("../../blob")
    return snapshot


@pytest.mark.parametrize(
    "name",
    ["local", *(pytest.param(name, marks=pytest.mark.service) for name in ("docker", "docker without our files"))],
)
def test_a_script_loads_a_model_by_name_and_cannot_change_it(start_sandbox, model, monkeypatch, request, name):
    if is_far := name.endswith("files"):
        monkeypatch.setattr(volume, "NAME", f"dsagent-test-{uuid.uuid4().hex}")
        monkeypatch.setattr(volume, "mount", lambda is_near: Mount(volume.PLACE, volume.NAME, read_only=True))
    with start_sandbox(name.split()[0]) as sandbox:
        weights.add("ours/tiny", model)
        weights.add("ours/tiny", model)
        if is_far:
            request.addfinalizer(lambda: engine.connect().api.remove_volume(volume.NAME))
            for _ in range(2):
                volume.upload(engine.connect(), sandbox._image.name, "ours/tiny")
        sandbox.offer("ours/tiny")
        find = "import huggingface_hub as hub; path = pathlib.Path(hub.hf_hub_download('ours/tiny', 'config.json'))"
        assert run(sandbox, find, "print(path.read_text())").output.strip() == "weights"
        for line in (
            "path.write_text('labels')",
            "(path.parent / 'labels').write_text('x')",
            f"open({str(model.parents[1] / 'token')!r})",
        ):
            error = run(sandbox, find, line).error
            assert any(words in error for words in ("PermissionError", "Read-only", "FileNotFoundError")), error


def test_a_heavy_library_is_there_before_the_job_once_it_is_wanted(start_sandbox):
    with start_sandbox("local") as sandbox:
        assert "statsforecast" in sandbox.libraries
        check = "print('statsforecast.models' in sys.modules)"
        assert run(sandbox, check).output.strip() == "False"
        sandbox.preload({"statsforecast", "os"})
        assert run(sandbox, check).output.strip() == "True"
        assert sandbox.not_loaded({"statsforecast", "torch"}) == ["torch"]
