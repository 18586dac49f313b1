"""What the bank assumes of Qdrant's client, the Hugging Face cache and the environment."""

import os
from pathlib import Path

import huggingface_hub.constants
import pytest
import yaml

from dsagent import environment
from dsagent.casebank.hub import fetch_model
from dsagent.casebank.stores import ServerStore
from dsagent.runtime.errors import InputError


@pytest.mark.parametrize(
    ("url", "used"),
    [
        ("https://127.0.0.1", "https://127.0.0.1:443"),
        ("HTTPS://127.0.0.1/bank", "https://127.0.0.1:443/bank"),
        ("https://127.0.0.1:6333", "https://127.0.0.1:6333"),
        ("http://127.0.0.1", "http://127.0.0.1:6333"),
    ],
)
def test_a_url_without_a_port(url, used):
    # Making a client sends nothing.
    with ServerStore(url, "key").open() as client:
        assert client._client.rest_uri == used


@pytest.fixture
def cache(monkeypatch, tmp_path):
    """Puts files of `some/model` in a Hugging Face cache, on a machine that is offline."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)

    def fill(*names):
        model, commit = tmp_path / "models--some--model", "a" * 40
        for name in ("refs/main", *(f"snapshots/{commit}/{name}" for name in names)):
            (model / name).parent.mkdir(parents=True, exist_ok=True)
            (model / name).write_text(commit)
        return model / "snapshots" / commit

    return fill


def test_a_cached_model_that_has_no_tokenizer_is_found_offline(cache):
    snapshot = cache("config.json", "model.safetensors")
    assert fetch_model("some/model", pytest.fail) == snapshot


def test_a_cached_configuration_is_not_taken_for_the_model(cache):
    cache("config.json")
    with pytest.raises(InputError, match="could not be downloaded"):
        fetch_model("some/model", pytest.fail)


def test_an_empty_variable_counts_as_unset(monkeypatch, tmp_path):
    empty = {"QDRANT_URL": " ", "QDRANT_API_KEY": "", "OPENAI_BASE_URL": "", "HF_HOME": "", "HF_ENDPOINT": ""}
    for name, value in {**empty, "CUDA_VISIBLE_DEVICES": ""}.items():
        monkeypatch.setenv(name, value)
    assert environment.open_bank(print).location == str(tmp_path / "home/bank")
    assert not empty.keys() & os.environ.keys()
    assert os.environ["CUDA_VISIBLE_DEVICES"] == ""


def test_compose_sets_no_variable_to_nothing():
    services = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())["services"]
    assert [value for value in services["app"]["environment"].values() if str(value).endswith(":-}")] == []
