"""Your own run goes on as it began. A run from elsewhere chooses no code, file or host unless you name it."""

import io
import json
import shlex
import shutil
from pathlib import Path

import pytest

from dsagent import InputError, Paused, Run, consent, resume
from dsagent.agents.settings import SeatSettings, Settings
from dsagent.tasks.spec import TaskSpec
from support import Answers, ScriptedModel, chat_endpoint, linear_table, write_csv

STORED = Path(__file__).parent / "stored"
METRIC = "open('ran', 'w').close()\ndef gap(actual, predicted):\n    return abs(actual - predicted).mean()\n"


def from_elsewhere(name, change=lambda brief: None):
    folder = Path(shutil.copytree(STORED / name, name)).absolute()
    first, _, rest = (folder / "run/transcript.jsonl").read_text().partition("\n")
    brief = json.loads(first) | {"data": str(folder / "data/train.csv")}
    change(brief)
    (folder / "run/transcript.jsonl").write_text(f"{json.dumps(brief)}\n{rest}")
    return folder / "run"


def with_metric(brief):
    Path("my metric.py").write_text(METRIC)
    for spec in (brief["given"], brief["task"]["spec"]):
        spec.update(metric="my metric.py:gap", direction="lower")


def flags_in(error):
    return shlex.split(error.rpartition(", pass ")[2])


@pytest.mark.usefixtures("two_folds")
def test_a_run_keeps_its_endpoint_and_its_bank(dsagent, monkeypatch, warm_sandbox, table_path, tmp_path):
    first, other = ScriptedModel(), ScriptedModel()
    with chat_endpoint(first, key="k") as url, chat_endpoint(other) as other_url:
        monkeypatch.setenv("OPENAI_API_KEY", "k")
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setattr("sys.stdin", io.StringIO())
        options = "--target y --model m --iterations 1 --replays 0 --review plan --bank cases --out run"
        assert dsagent("develop", table_path, *options.split())[0] == 3
        monkeypatch.setenv("OPENAI_BASE_URL", other_url)
        (tmp_path / "away").mkdir()
        monkeypatch.chdir("away")
        run = resume(tmp_path / "run", ask=Answers(""), show=False)
    assert (run.result.status, len(first.prompts["write"]), any(other.prompts.values())) == ("completed", 1, False)
    assert (run.history.brief.settings.bank, list(Path().iterdir())) == (str(tmp_path / "cases"), [])
    assert list((tmp_path / "cases").rglob(f"{run.result.retained[0]}.json"))


@pytest.mark.usefixtures("two_folds")
def test_a_run_is_your_own_until_its_opening_message_is_changed(run_with):
    Path("metric.py").write_text(METRIC)
    with pytest.raises(Paused):
        run_with(ScriptedModel(), metric="metric.py:gap", direction="lower", human="planner", ask=Answers(), out="run")
    changed = Path(shutil.copytree("run", "changed")) / "transcript.jsonl"
    changed.write_text(changed.read_text().replace("metric.py", "other.py"))
    with pytest.raises(InputError, match=r"--allow \S*other\.py:gap$"):
        resume("changed", finish=True, show=False)
    assert resume(shutil.move("run", "moved"), finish=True, show=False).result.status == "completed"


@pytest.mark.usefixtures("two_folds")
def test_a_colleague_carries_on_with_copies_of_the_side_table_and_the_metric(run_with, monkeypatch):
    shutil.copytree(STORED / "joined/data", "hers")
    Path("hers/metric.py").write_text(METRIC)
    options = {"join": "hers/shops.csv:shop", "metric": "hers/metric.py:gap", "direction": "lower", "out": "run"}
    with pytest.raises(Paused):
        run_with(ScriptedModel(), "hers/train.csv", human="planner", ask=Answers(), **options)
    Path("hers").rename("his")
    monkeypatch.setenv("DSAGENT_HOME", "his-home")
    run = resume("run", data="his/train.csv", allow="his/metric.py:gap", finish=True, show=False)
    assert (run.result.status, run.result.metric) == ("completed", "gap")


def test_a_metric_from_elsewhere_runs_only_once_it_is_named(dsagent, seat_model):
    seat_model()
    run = from_elsewhere("stopped", with_metric)
    assert dsagent("show", run)[0] == 0
    status, _, error = dsagent("resume", run, "--finish")
    assert (status, flags_in(error), Path("ran").exists()) == (2, ["--allow", "my metric.py:gap"], False)
    assert (dsagent("resume", run, "--finish", *flags_in(error))[0], Path("ran").exists()) == (0, True)
    assert not consent.is_own(run)


def test_a_refit_from_elsewhere_needs_its_metric_and_a_changed_side_table_named(dsagent):
    run = from_elsewhere("joined", with_metric)
    shops = run.parent / "data/shops.csv"
    newer = shutil.copy(run.parent / "data/train.csv", "newer.csv")
    status, _, error = dsagent("refit", run, newer)
    assert (status, flags_in(error)) == (2, ["--metric", "my metric.py:gap"])
    shops.write_text(shops.read_text() + "s9,1\n")
    assert flags_in(dsagent("refit", run, newer)[2])[2:] == ["--join", str(shops)]
    assert flags_in(dsagent("refit", run, newer, "--join", shops)[2]) == ["--metric", "my metric.py:gap"]
    assert not Path("ran").exists()


@pytest.mark.parametrize("key", ["test", "valid", "sample_submission", "join"])
def test_a_table_outside_the_datas_folder_must_be_named(tmp_path, key):
    (data := tmp_path / "task").mkdir()
    inside, outside = (write_csv(folder / "t.csv", linear_table()) for folder in (data, tmp_path))
    (data / "link.csv").symlink_to(outside)

    def needs(path):
        spec = TaskSpec(**{key: f"{path}:a" if key == "join" else path})
        return {need[1:] for need in consent.for_files(tmp_path / "run", spec, data)}

    assert needs(inside) == set()
    assert needs(data / "../t.csv") == needs(data / "link.csv") == {("--allow", str(outside))}


FAR, NEAR = "https://models.example/v1", "http://localhost:8080/v1"


@pytest.mark.parametrize(
    ("settings", "environment", "needed"),
    [
        ({"model": "m"}, {"OPENAI_API_KEY": "k"}, []),
        ({"model": "m", "base_url": FAR}, {}, [FAR]),
        ({"model": "m", "base_url": FAR}, {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": FAR + "/"}, []),
        ({"model": "m", "base_url": NEAR}, {}, []),
        ({"model": "m", "base_url": NEAR}, {"OPENAI_API_KEY": "k"}, [NEAR]),
        ({"seats": {"planner": SeatSettings(model="m", base_url=FAR)}}, {}, [FAR]),
        ({"seats": {"planner": SeatSettings(model="m", base_url=NEAR, key_variable="SECRET")}}, {}, ["SECRET", NEAR]),
        ({"model": "local:their/model", "embedder": "their/embedder"}, {}, ["local:their/model", "their/embedder"]),
    ],
)
def test_which_models_and_hosts_must_be_named(monkeypatch, settings, environment, needed):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert [need[2] for need in consent.for_models(Settings(**settings))] == needed


def test_no_key_goes_to_a_host_that_a_run_from_elsewhere_chose(dsagent, monkeypatch, dead_url):
    def change(brief):
        brief["settings"].update(base_url=dead_url, bank="theirs")
        brief["bank"] = dead_url

    monkeypatch.setenv("OPENAI_API_KEY", "k")
    status, _, error = dsagent("resume", from_elsewhere("paused", change))
    assert (status, flags_in(error)) == (2, ["--allow", dead_url, "--bank", dead_url])


@pytest.mark.parametrize("name", [".ledger.jsonl", ".lock", "transcript.jsonl", "attempts/2"])
def test_a_link_out_of_a_run_is_not_followed(dsagent, seat_model, name):
    seat_model()
    run, mine = from_elsewhere("stopped"), Path("mine.txt").absolute()
    mine.write_text("My notes, with no newline")
    (run / name).unlink(missing_ok=True)
    (run / name).symlink_to(mine)
    status, _, error = dsagent("resume", run, "--finish")
    assert (status, "is a link" in error, mine.read_text()) == (2, True, "My notes, with no newline")


def test_a_result_is_not_read_through_a_link():
    run = from_elsewhere("stopped")
    (run / "result.json").symlink_to((run / "result.json").rename("result.json").absolute())
    with pytest.raises(InputError, match="is a link"):
        Run.open(run)


@pytest.mark.usefixtures("two_folds")
def test_a_stopped_run_does_not_serve_a_script_that_the_reviewer_rejected(run_with, table_path):
    with pytest.raises(Paused):
        run_with(ScriptedModel(), review=["result", "iteration"], ask=Answers("reject"), out="run")
    with pytest.raises(InputError, match=r"rejected|no final model"):
        Run.open("run").predict(table_path)
    assert resume("run", finish=True, show=False).result.best_from == "constant"
