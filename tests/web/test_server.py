"""The page's views and actions, without a browser."""

import io
import re
import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from filelock import FileLock
from starlette.testclient import TestClient

from dsagent import environment
from dsagent.agents.messages import Hint
from dsagent.agents.people import EDIT, Question
from dsagent.orchestration.runs import inbox, questions, transcript
from dsagent.web import files
from dsagent.web.app import make_app
from dsagent.web.launching import Launches
from support import BROKEN, HOSTILE, ScriptedModel, WordEmbedder, block, linear_table

STORED, TOKEN, HOME = Path(__file__).parents[1] / "stored", "a-token-for-the-tests", "http://127.0.0.1:8642"
same_python = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the models were saved by Python 3.11")


def connect():
    client = TestClient(make_app(Path("runs"), TOKEN), base_url=HOME)
    assert client.get(f"/?token={TOKEN}").url == f"{HOME}/"
    return client


@pytest.fixture
def client():
    return connect()


@pytest.fixture
def started(monkeypatch):
    """Collects the commands that the page would start."""
    commands = []
    monkeypatch.setattr(Launches, "start", lambda self, run, arguments, back="": commands.append(arguments))
    return commands


def stored(name):
    """Copies a stored run, and returns its folder and its address."""
    shutil.copytree(STORED / name, f"runs/{name}")
    name += "/run" * (STORED / name / "run").exists()
    return Path("runs", name), f"/runs/{name}/-/"


def read(client, url, **query):
    response = client.get(url, params=query or None)
    assert response.status_code == 200, response.text
    return BeautifulSoup(response.text, "html.parser")


def drop(client, name, content, **query):
    return client.post("/files", params={"name": name, **query}, content=content).json()


def test_only_its_own_link_host_and_origin_get_in(client):
    stranger = TestClient(client.app, base_url=HOME)
    assert [stranger.get(url).status_code for url in ("/", "/static/page.js", "/?token=wrong", "/?token=é")] == [
        403
    ] * 4
    assert client.get("/", headers={"Host": "example.com:8642"}).status_code == 403
    assert client.post("/cases/remove", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    entry = stranger.get(f"{HOME}//example.com/?token={TOKEN}&at=3", follow_redirects=False)
    assert (entry.headers["location"], "HttpOnly" in entry.headers["set-cookie"]) == ("/example.com/?at=3", True)
    assert "script-src 'self'" in client.get("/").headers["content-security-policy"]


def test_nothing_outside_the_folder_is_served(client):
    outside = Path(shutil.copytree(STORED / "development", "outside")).resolve()
    key = drop(client, "../../a.csv", b"a\n1\n")["key"]
    Path("runs/linked").symlink_to(outside)
    Path("runs/.ui/files/link").symlink_to(outside)
    assert (client.get(f"/files/{key}").text, re.fullmatch(r"\w+/[^/]+", key) is not None) == ("a\n1\n", True)
    for url in ("/runs/linked/-/", "/runs/..%2Foutside/-/", f"/runs/{outside}/-/", "/files/link/result.json"):
        assert client.get(url).status_code == 400, url
    assert "does not lie in runs" in read(client, "/new", data="../../outside/predictions.csv").text
    assert "There is no run here yet" in read(client, "/").text


def test_a_file_that_is_too_large_empty_or_unreadable_is_refused_and_not_kept(monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 100)
    client = connect()
    assert "over the limit of 100 bytes" in drop(client, "big.csv", b"a\n" * 51)["error"]
    assert "empty.csv is empty" in drop(client, "empty.csv", b"")["error"]
    assert list(Path("runs").rglob("*.csv")) == []
    form = read(client, "/new", data=drop(client, "bad.csv", b"\0\1" * 9 + b"\0", keep=1)["key"])
    assert form.select_one("#file .error").text.startswith("bad.csv")


def test_the_form_shows_the_reading_a_leak_and_the_command_that_it_starts(client, started):
    table = linear_table().assign(copy=lambda rows: rows.y * 2, **{"-n": [1, 2, 3] * 40})
    form = {"data": drop(client, "my rows.csv", table.to_csv(index=False), keep=1)["key"], "types": ["-n=category"]}
    assert client.post("/new", data=form).json()["field"] == "target"
    form |= {"target": "y", "description": "Rows; $(of) 'ours'", "review": ["plan"], "model": "m"}
    page = read(client, "/new", **form)
    assert ("120 rows" in page.text, "tabular regression" in page.select_one("#task").text) == (True, True)
    assert [box["name"] for box in page.select("#task .error input[value=copy]")] == ["drop", "trust"]
    assert "leak" in client.post("/new", data=form).json()["error"]
    form["types"].append("copy=drop")
    assert client.post("/new", data=form | {"max_seconds": "3"}).json()["field"] == "max_seconds"
    assert "command line" in client.post("/new", data=form | {"metric": "mine.py:f"}).json()["error"]
    assert started == []
    url = client.post("/new", data=form).json()["go"]
    shown = shlex.split(read(client, "/new", **form).select_one("#command").text)
    assert started == [[*shown[1:], "--out", url.removeprefix("/").removesuffix("/-/")]]
    assert shown[3:] == [
        *("--target", "y", "--describe", form["description"], "--model", "m"),
        *("--type=-n=category", "--drop", "copy", "--review", "plan"),
    ]


def test_the_form_takes_test_rows_side_tables_and_quantiles(client, started):
    table = linear_table().assign(shop=[1, 2, 3] * 40)
    contents = {"rows.csv": table.to_csv(index=False), "test.csv": table.head().to_csv(index=False)}
    contents |= {"shops.csv": "code,size\n1,10\n2,30\n3,20\n", "bare": "shop,age\n1,2\n"}
    rows, test, shops, bare = (drop(client, name, text, keep=1)["key"] for name, text in contents.items())
    by, by_bare = (f"by-{Path(key).parent}" for key in (shops, bare))
    form = {"data": rows, "target": "y", "test": test, "side": shops, "quantiles": "0.1,0.9", "trust": "duplicates"}
    assert client.post("/new", data=form).json()["field"] == by
    assert "joins shops.csv" in read(client, "/new", **form).select_one("#task .error").text
    wrong = read(client, "/new", **form, **{by: "shop"}).select_one("#task .error").text
    assert ("shops.csv" in wrong, "uploads" in wrong) == (True, False)
    assert client.post("/new", data=form | {"side": bare, by_bare: "/../a.csv:shop"}).json()["field"] == by_bare
    assert "does not lie in" in client.post("/new", data=form | {"test": "../../a.csv"}).json()["error"]
    assert "go" in client.post("/new", data=form | {by: "shop=code"}).json()
    assert started[0][2:-2] == [
        *("--target", "y", "--quantiles", "0.1,0.9", "--trust", "duplicates"),
        *("--test", f"runs/uploads/{test}", "--join", f"runs/uploads/{shops}:shop=code"),
    ]


@pytest.mark.usefixtures("two_folds")
def test_a_run_is_read_searched_and_used_and_its_text_stays_text(client, run_with, started, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-never-shown")
    model = ScriptedModel(plan=[f"Fit a line. {HOSTILE}"], write=[block(f"# {HOSTILE}\n{BROKEN}")], log=[HOSTILE])
    table = linear_table().rename(columns={"c": HOSTILE})
    run, url = run_with(model, table, name=HOSTILE, hint=HOSTILE, out="runs/a b#"), "/runs/a%20b%23/-/"
    place = [message.type for message in run.transcript].index("plan")
    views = ("", "result", "attempts/1", "attempts/2", f"prompts/{place}", "search?q=planner+LINE")
    talk, result, failed, mended, prompt, hits = pages = [read(client, url + view) for view in views]
    for page in (*pages, read(client, "/"), read(client, "/compare", run=["a b#", "a b#"]), read(client, "/new")):
        assert (page.select("[onerror], script:not([src])"), "sk-never" in str(page)) == ([], False)
    assert HOSTILE in talk.select_one(f"#m{place}").text
    assert [link["href"] for link in talk.select("#tree a")] == [f"{url}attempts/{n}" for n in range(3)]
    assert f"baseline {run.result.scores['constant']:.5g}" in talk.select_one("#timeline").text
    assert f"{run.score:.5g}" in result.select_one("#answer .figure").text
    assert ("Fit a line." in failed.text, "KeyError" in failed.select_one(".output").text) == (True, True)
    assert (bool(mended.select("ins")), len(mended.select("th[scope=row]"))) == (True, 2)
    assert model.prompts["plan"][0] in prompt.text
    assert [hit["data-at"] for hit in hits.select(".hit")] == [str(place)]

    key = drop(client, "new.csv", table.head(3).to_csv(index=False))["key"]
    assert "new.csv lacks" in client.post(f"{url}predict", data={"data": drop(client, "new.csv", "x\n1\n")["key"]}).text
    made = [
        client.post(url + action, data={"data": key, "explain": "on"}).json()["html"]
        for action in ("predict", "export")
    ]
    predicted, export = (client.get(BeautifulSoup(each, "html.parser").a["href"]).content for each in made)
    assert pd.read_csv(io.BytesIO(predicted)).y.tolist() == pytest.approx(table.y[:3].tolist(), abs=0.5)
    assert b"reason_1" in predicted
    assert "export/predict.py" in zipfile.ZipFile(io.BytesIO(export)).namelist()
    assert client.post(f"{url}continue", data={"hint": "x" * 2001}).json()["field"] == "hint"
    assert "go" in client.post(f"{url}continue", data={"hint": "--try trees", "iterations": "2"}).json()
    assert started[0][:5] == ["continue", "runs/a b#", "--hint=--try trees", "--iterations", "2"]
    assert "has ended" in client.post(f"{url}hint", data={"text": "Too late."}).json()["error"]


def test_the_runs_of_earlier_releases_are_shown_and_a_damaged_one_is_named(client):
    urls = [stored(name)[1] for name in ("development", "deployment", "paused", "stopped")]
    Path("runs/damaged").mkdir()
    Path("runs/damaged/transcript.jsonl").write_text("{\n")
    for url in urls:
        assert all(read(client, url + view).select(".turn, #answer, .details") for view in ("", "result", "attempts/1"))
    listing = read(client, "/")
    assert sorted(link["href"] for link in listing.select(".list th a")) == sorted(urls)
    assert "damaged" in listing.select_one("#runs .notice").text
    assert "do not compare" in read(client, "/compare", run=["development", "paused/run"]).text


@same_python
def test_a_forecast_needs_no_file_and_starts_from_newer_history(client, seat_model):
    seat_model()
    url = stored("forecast")[1]
    assert read(client, f"{url}result").select("[value=forecast]")
    assert "got a prediction" in client.post(f"{url}predict", data={"do": "forecast", "horizon": "2"}).json()["html"]
    newer = (STORED / "forecast/data/train.csv").read_text() + "2024-03-11,north,20\n2024-03-11,south,40\n"
    form = {"history": drop(client, "newer.csv", newer)["key"], "horizon": "1"}
    made = BeautifulSoup(client.post(f"{url}predict", data=form).json()["html"], "html.parser")
    assert pd.read_csv(io.BytesIO(client.get(made.a["href"]).content)).day.tolist() == ["2024-03-12"] * 2


def test_only_new_whole_messages_are_sent_and_a_long_run_comes_in_windows(client):
    run, url = stored("paused")
    page = read(client, url)
    known = {"after": page.select_one("#turns")["data-end"], "stamp": page.main["data-stamp"]}
    assert client.get(url, params=known).status_code == 204
    count = int(known["after"])
    with (run / transcript.NAME).open("a") as file:
        file.writelines(Hint(id=str(n), source="bo", text=f"Hint {n}.").model_dump_json() + "\n" for n in range(200))
        file.write('{"torn')
    news = read(client, url, **known)
    assert [turn["id"] for turn in news.select(".turn")] == [f"m{count + n}" for n in range(60)]
    assert read(client, url).select(".turn")[-1].p.text == "Hint 199."
    assert read(client, url, at=count + 70).select_one(f"#m{count + 70}").p.text == "Hint 70."
    assert read(client, f"{url}earlier/{count + 100}").select(".turn")[-1].p.text == "Hint 99."


def test_requests_wait_in_the_inbox_and_a_stopped_run_is_resumed_or_finished(client, started):
    run, url = stored("paused")
    for path, form in (("hint", {"text": "Try trees."}), ("control", {"do": "take:Planner"})):
        assert client.post(url + path, data=form).json() == {}
    assert "Did you mean 'Planner'" in client.post(f"{url}control", data={"do": "take:Planer"}).json()["error"]
    page = read(connect(), url)
    assert (len(page.select(".queued")), page.select_one(".chip.pending")["value"]) == (2, "give_back:Planner")
    for action in ("resume", "finish"):
        client.post(f"{url}control", data={"do": action})
    assert started == [["resume", str(run)], ["resume", str(run), "--finish"]]
    assert [(note.source, note.type) for note in inbox.pending(run, transcript.read_run(run))] == [
        ("ada", kind) for kind in ("hint", "control", "out_of_time")
    ]


@pytest.mark.parametrize(
    ("form", "answer"),
    [
        ({"do": "approve", "text": "Unsent."}, "approve"),
        ({"do": "advise", "text": "No"}, "advice: No"),
        ({"do": "reject", "text": "Too slow."}, "reject: Too slow."),
        ({"do": "edit", "edited": "One.\r\nTwo."}, f"{EDIT}One.\nTwo."),
    ],
)
def test_each_button_of_a_review_gives_its_answer_once(client, form, answer):
    run, url = stored("paused")
    (run / "result.json").write_text((run / "result.json").read_text().replace('"waiting"', '"running"'))
    with (
        FileLock(run / transcript.LOCK),
        questions.asking(run, 1, "plan", Question("reviewer", "?", "", "plan")) as asked,
    ):
        sent = form | {"question": read(client, url).select_one("[name=question]")["value"]}
        first, second = (client.post(f"{url}answer", data=sent).json() for _ in range(2))
        assert (first, questions.answer_to(run, asked), read(client, url).select(".question")) == ({}, answer, [])
    assert "ada has answered this already" in second["error"]


def test_a_case_is_added_found_read_and_removed(client, monkeypatch):
    monkeypatch.setattr(environment, "SentenceEmbedder", lambda say: WordEmbedder())
    assert client.post("/cases/add", data={"text": "No title."}).json()["field"] == "title"
    case = {"title": "Quokka counts", "text": f"Count each quokka twice. {HOSTILE}", "kind": "text_regression"}
    url = client.post("/cases/add", data=case).json()["go"]
    assert [tile["href"] for tile in read(client, "/cases", q="QUOKKA").select(".tile")] == [url]
    assert read(client, "/cases", q="quokka", kind="image_regression").select(".tile") == []
    nearest = read(client, "/cases", q="count each quokka, or wombat", by="meaning", kind="text_regression")
    assert nearest.select_one(".tile")["href"] == url
    page = read(client, url)
    assert ("Count each quokka twice." in page.text, page.select("[onerror]")) == (True, [])
    assert "ships with dsagent" in client.post("/cases/remove", data={"case": "splines"}).json()["error"]
    assert client.post("/cases/remove", data={"case": page.select_one("[name=case]")["value"]}).json() == {
        "go": "/cases"
    }
    assert client.get(url).status_code == 400


def test_the_command_refuses_a_missing_folder_a_run_and_a_port_in_use(dsagent, dead_url):
    run, _ = stored("development")
    for arguments, words in (
        (["nowhere"], "There is no folder"),
        ([run], "is a run"),
        (["--port", dead_url.rpartition(":")[2]], "Cannot listen"),
    ):
        status, _, error = dsagent("ui", *arguments)
        assert (status, words in error) == (2, True)
