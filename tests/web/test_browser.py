"""The page in Chromium, against a real server."""

import contextlib
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from dsagent import Run
from dsagent.agents.messages import Hint
from dsagent.agents.models.background import in_background
from dsagent.orchestration import desk
from dsagent.orchestration.runs import transcript
from dsagent.runtime.guard import listen, server_of, url_of
from dsagent.web.app import make_app
from dsagent.web.shelf import Shelf
from support import HOSTILE, WORSE, Overheard, eventually, linear_table

pytestmark = pytest.mark.service
PATIENCE = 120_000
DRAGGED = "text => { const all = new DataTransfer(); all.items.add(new File([text], 'new.csv')); return all; }"
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def link():
    with listen("127.0.0.1", 0, "") as listener:
        server = server_of(make_app(Path("runs").absolute(), "token"))
        serving = in_background(lambda: server.run([listener]))
        yield f"{url_of(listener)}/?token=token"
        server.should_exit = True
        serving.result()


@pytest.fixture
def tab(browser):
    """Opens a tab, which must raise no error and call no other host."""
    context, faults = browser.new_context(), []
    context.set_default_timeout(PATIENCE)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    context.on("dialog", lambda dialog: dialog.accept())

    def open_tab(url):
        (page := context.new_page()).goto(url)
        return page

    yield open_tab
    context.close()
    assert faults == []


@contextlib.contextmanager
def command():
    with subprocess.Popen([sys.executable, "-um", "dsagent", "ui", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            yield next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line.decode())))
        finally:
            server.terminate()


def test_a_run_is_started_from_a_file_outlives_the_server_and_predicts(tab, table_path, monkeypatch, request):
    def end_what_is_left():
        for name in (launches := Shelf(Path("runs")).launches).without_a_run(()):
            if launches.of(name).is_alive:
                psutil.Process(launches.of(name).pid).terminate()

    request.addfinalizer(end_what_is_left)
    monkeypatch.delenv("DSAGENT_MODEL")
    with command() as link:
        page = tab(link)
        page.get_by_text("Start a run").click()
        with Path("huge.csv").open("wb") as file:
            file.truncate(10**9 + 1)
        page.set_input_files("[type=file]", "huge.csv")
        expect(page.locator("[data-field=data]")).to_contain_text("over the limit of 1,000 MB")
        page.set_input_files("[type=file]", table_path)
        page.get_by_label("Column to predict").select_option("y")
        expect(page.locator("#task")).to_contain_text("tabular regression")
        page.get_by_label("Type of c").select_option("c=drop")
        page.get_by_label("Replays").fill("0")
        expect(page.locator("#command")).to_contain_text("--target y --replays 0 --drop c")
        page.get_by_text("Test rows and side tables").click()
        dragged = page.evaluate_handle(DRAGGED, "kind,size\n" + "".join(f"{c},{len(c)}\n" for c in {*linear_table().c}))
        page.dispatch_event(".drop:has([name=side])", "drop", {"dataTransfer": dragged})
        # The form is drawn again between these keys, and must not move the caret.
        page.get_by_label("Key of new.csv").press_sequentially("c=")
        expect(page.locator("#command")).to_contain_text("new.csv:c=")
        page.keyboard.type("kind")
        expect(page.locator("#command")).to_contain_text("new.csv:c=kind")
        page.reload()
        page.get_by_text("Start the run").click()
        expect(page.locator("#launch")).to_contain_text("starting")
    expect(page.locator("#offline")).to_contain_text("Your runs go on")
    with command() as link:
        page = tab(link)
        page.locator(".list th a").click()
        page.get_by_text("Use the result").click()
        page.wait_for_url("**/result")
        dragged = page.evaluate_handle(DRAGGED, table_path.read_text())
        page.dispatch_event(".drop", "drop", {"dataTransfer": dragged})
        with page.expect_download() as download:
            page.get_by_text("Download predictions.csv").click()
        assert len(Path(download.value.path()).read_text().splitlines()) == 121
    (run,) = transcript.runs_in(Path("runs"))
    assert Run.open(run).history.brief.task.spec.drop == ("c",)
    assert Run.open(run).history.brief.task.spec.join[0].endswith("new.csv:c=kind")


@pytest.mark.usefixtures("two_folds")
def test_a_scripts_run_is_joined_from_two_tabs(tab, link, run_with, monkeypatch):
    monkeypatch.setattr(desk, "PATIENCE", PATIENCE / 1000)
    model = Overheard("rank", lambda: go.wait(PATIENCE / 1000), plan=[HOSTILE, "Another plan."])
    go, running = threading.Event(), in_background(lambda: run_with(model, iterations=3, out="runs/one"))
    assert eventually(lambda: not model.happenings)
    page = tab(link)
    page.locator(".list th a").click()
    other = tab(page.url)
    page.get_by_label("Hint").fill("Keep it linear.")
    page.keyboard.press("Enter")
    for seat in ("Planner", "script"):
        page.locator(f"#seat-{seat}").press("Enter")
        expect(other.locator(f"#seat-{seat}")).to_have_attribute("aria-pressed", "true")
    page.get_by_text("Pause", exact=True).click()
    expect(other.locator(".queued")).to_have_count(4)
    go.set()
    expect(other.locator("h1 .status")).to_have_text("paused")
    other.get_by_role("button", name="Go on").click()

    expect(page.get_by_label("Your answer")).to_have_value(HOSTILE)
    other.get_by_label("Your answer").fill("The loser's plan.")
    # The second tab hears nothing more, as if both had replied at once.
    other.route("**/?*", lambda route: route.fulfill(status=204))
    page.get_by_label("Your answer").fill(f"Use b. {HOSTILE}")
    page.keyboard.press("Control+Enter")
    page.get_by_text("Edit the script").click()
    other.get_by_text("Send as the Planner").click()
    expect(other.locator(".question")).to_contain_text("your answer was not used")
    page.get_by_label("Your version of the script").fill(WORSE)
    page.get_by_text("Use my version").click()

    expect(page.get_by_label("Your answer")).to_have_value("Another plan.")
    page.locator("#node-1").press("Enter")
    page.get_by_text("The Planner's prompt").click()
    expect(page.locator("#sheet")).to_contain_text('"Keep it linear."')
    page.keyboard.press("Escape")
    page.get_by_text("Finish early").click()
    expect(page.locator("h1 .status")).to_have_text("completed")
    run, said = running.result(), page.locator("#turns").inner_text()
    assert (run.script, run.history.experiments[0].plan.text) == (WORSE.lstrip(), f"Use b. {HOSTILE}")
    assert (HOSTILE in said, page.locator("#turns img, #turns script").count()) == (True, 0)
    page.reload()
    assert page.locator("#turns").inner_text() == said


def test_a_long_run_follows_is_searched_and_suits_a_dark_phone(tab, link):
    run = Path(shutil.copytree(Path(__file__).parents[1] / "stored/paused/run", "runs/long"))
    hints = [Hint(id=str(n), source="bo", text=f"Hint {n}. {'W' * 90}") for n in range(301)]
    transcript.begin(run / transcript.NAME, [*transcript.read_run(run).messages, *hints[:300]])
    page = tab(link)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 360, "height": 900})
    page.locator(".list th a").click()
    expect(page.locator(".turn")).to_have_count(60)
    transcript.append(run / transcript.NAME, hints[300])
    expect(page.get_by_text("Hint 300.")).to_be_in_viewport()
    page.get_by_text("Show earlier messages").click()
    expect(page.locator(".turn")).to_have_count(121)
    page.keyboard.press("/")
    page.keyboard.type("hint 77.")
    page.locator(".hit", has_text="Hint 77.").click()
    expect(page.locator(".found")).to_contain_text("Hint 77.")
    expect(page.get_by_text("Hint 300.")).to_be_attached()
    expect(page.locator(".found")).to_be_in_viewport()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 25)"
    home = link.partition("/?")[0]
    for view in ("/runs/long/-/", "/runs/long/-/result", "/runs/long/-/attempts/1", "/", "/new", "/cases/splines"):
        page.goto(home + view)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
