"""Each key goes to the endpoint that it was meant for, and to no other."""

from contextlib import contextmanager

import pytest

from dsagent.agents.models.address import OPENAI_URL, is_same_endpoint, run_endpoint
from dsagent.agents.models.choice import prepare_model
from dsagent.agents.models.endpoint import EndpointModel
from dsagent.agents.settings import Settings
from dsagent.casting import Guests, prepare_cast
from dsagent.orchestration.runs.observer import Observer
from dsagent.runtime.errors import InputError
from support import serve


@contextmanager
def listening():
    """An endpoint, and the text of all the headers that it has been sent."""
    heard = []
    with serve(lambda method, path, headers, body: heard.append(str(headers)) or (200, {"data": []})) as url:
        yield url, heard


def cast(**settings):
    return prepare_cast("development", Settings(**settings), Guests(), Observer(), prepare_model)()


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-of-the-run")
    monkeypatch.setenv("OTHER_KEY", "key-of-the-seat")


@pytest.mark.parametrize("named", [None, "OTHER_KEY"])
@pytest.mark.parametrize("ending", ["/v1", "?api-version=1"])
def test_a_seat_elsewhere_gets_only_the_key_that_it_names(monkeypatch, named, ending):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "secret-of-azure")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-organisation")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: secret-header\nauthorization: Bearer secret-of-the-run")
    with listening() as (own, at_own), listening() as (other, at_other):
        cast(model="m", base_url=own, seats={"planner": {"base_url": other + ending, "key_variable": named}})
    assert all(word in at_own[0] for word in ("secret-of-the-run", "secret-organisation", "secret-header"))
    assert ("secret" in at_other[0], "Bearer key-of-the-seat" in at_other[0]) == (False, bool(named))


@pytest.mark.parametrize("spelling", [None, "{}/", "{}/chat/completions"])
def test_a_seat_at_the_runs_own_endpoint_gets_its_key(monkeypatch, spelling):
    with listening() as (url, heard):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        cast(model="none", seats={"planner": {"model": "m", "base_url": spelling and spelling.format(url)}})
    assert "Bearer secret-of-the-run" in heard[0]


def test_another_port_path_or_scheme_is_another_endpoint():
    others = ["https://A.test:443/v1/", "https://a.test:444/v1", "https://a.test/b/v1", "http://a.test/v1"]
    assert [is_same_endpoint("https://a.test/v1", url) for url in others] == [True, False, False, False]


def test_a_key_in_place_of_a_variables_name_is_refused_and_not_repeated(dsagent, table_path, dead_url):
    for value in ("planner=gsk_pasted", "gsk_pasted"):
        options = ["--target", "y", "--model", "none", "--seat", f"planner=m@{dead_url}", "--seat-key", value]
        status, out, err = dsagent("develop", table_path, *options)
        assert (status, "variable" in err.lower(), "gsk_pasted" in out + err) == (2, True, False)


def test_the_runs_price_is_not_that_of_its_namesake_elsewhere():
    with listening() as (own, _), listening() as (other, _):
        run = {"model": "m", "base_url": own, "price": (1, 1), "max_cost": 1}
        with pytest.raises(InputError, match="--seat-price"):
            cast(**run, seats={"planner": {"base_url": other}})
        assert cast(**run, seats={"planner": {"base_url": other, "price": (0, 0)}}).sitters["Planner"].model.has_price


@pytest.mark.parametrize("empty", ["", " "])
def test_an_empty_variable_is_unset(monkeypatch, empty):
    for name in ("OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, empty)
    assert run_endpoint(None) == EndpointModel("m", None).url == OPENAI_URL
    with listening() as (url, heard):
        EndpointModel("m", url).check()
    assert "openai-organization" not in heard[0].lower()
