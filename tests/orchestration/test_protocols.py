"""The paper's protocol, its ablations and its baseline."""

import pytest

import generated
from dsagent import scripting
from dsagent.agents.cases import paper
from dsagent.agents.messages import Attempt, Plan, Ranking, Retrieved, Script, Step
from dsagent.agents.models.base import Reply
from dsagent.agents.roles.programmer import functions_meant
from dsagent.agents.roles.researcher import STEPS_AN_ITERATION, read_step
from dsagent.casebank.bank import CaseBank
from dsagent.casebank.catalogue import constant_script
from dsagent.casebank.stores import FolderStore
from dsagent.orchestration.promotion import promote
from dsagent.orchestration.runs.transcript import read_run
from dsagent.runtime.errors import DsagentError, InputError
from dsagent.tasks.spec import TaskSpec
from support import BROKEN, LINEAR, WORSE, ScriptedModel, WordEmbedder, block, linear_table, write_csv

pytestmark = pytest.mark.usefixtures("two_folds")

NO_IMPORT = LINEAR.replace("from sklearn.linear_model import LinearRegression", "")
EDIT, RUN = "Reflection: Hm.\nLog: Lines look apt.\nAction: edit\nInput: Fit a line.", "Action: run"


def test_the_papers_protocol_does_without_what_we_added(develop, bank, tmp_path):
    model = ScriptedModel(
        rank=["[5] > [4]"], write=[block(WORSE), block(NO_IMPORT + "print(fit)")], rewrite=[block(LINEAR)]
    )
    spec = TaskSpec(target="y", description="Sentences in reviews, with a pretrained transformer")
    run = develop(model, spec=spec, protocol="paper", iterations=2)
    constant, random, worse, *_ = run.history.all(Attempt)
    assert constant.score < random.score == run.result.scores["replay"]
    assert random.verdict == f"scored {random.score:.5g}"
    assert random.code.strip() in model.prompts["plan"][0]

    cases = [hit.case for hit in run.history.last(Retrieved).cases]
    assert spec.description in bank.embedder.seen
    assert not any(case.code for case in cases)
    assert not all("tabular_regression" in case.kinds for case in cases)
    assert [plan.case for plan in run.history.all(Plan)] == [cases[4].id] * 2

    assert (run.history.all(Script)[1].repairs, run.history.all(Script)[1].code.count("print(fit)")) == ([], 1)
    assert "Blender" not in run.speakers
    assert (worse.improved, worse.beats_constant) == (True, False)
    assert len(run.result.retained) == 2
    assert bank.track_records() == []
    other = CaseBank(FolderStore(tmp_path / "other"), WordEmbedder(), [])
    promote(run.path, other)
    assert sorted(case.id for case in other.cases()) == run.result.retained


@pytest.mark.parametrize("kind", ["classes", "forecast"])
def test_the_random_guess_runs_on_the_other_kinds(develop, tmp_path, kind):
    table, spec = linear_table().assign(y=["a", "b", "c"] * 40), TaskSpec(target="y")
    if kind == "forecast":
        table, spec = generated.sales(), TaskSpec(target="sales", horizon=7)
    run = develop(ScriptedModel(plan=[""]), write_csv(tmp_path / "t.csv", table), spec=spec, protocol="paper")
    assert run.history.best.case == paper.RANDOM_GUESS
    assert run.result.scores["replay"] != run.result.scores["constant"]


def test_the_papers_deployment_takes_a_case_of_any_kind_and_has_no_fallback(develop, deploy, tmp_path):
    bank = CaseBank(FolderStore(tmp_path / "own"), WordEmbedder(), [])
    (case,) = develop(ScriptedModel(), using=bank, protocol="paper").result.retained
    classes = write_csv(tmp_path / "classes.csv", linear_table().assign(y=["a", "b"] * 60))
    model = ScriptedModel(adapt=[block(BROKEN)])
    run = deploy(model, classes, using=bank, protocol="paper")
    assert (run.result.examples, run.result.status) == ([case], "constant")
    assert LINEAR.strip() in model.prompts["adapt"][0]
    assert deploy(ScriptedModel(adapt=[block(NO_IMPORT)]), protocol="paper").result.status == "constant"
    assert deploy(ScriptedModel(adapt=[block(NO_IMPORT)])).result.status == "adapted"


def test_without_revise_rank_the_nearest_case_is_used(develop):
    model = ScriptedModel()
    run = develop(model, variant="no-rank", protocol="paper", iterations=2)
    assert model.prompts["rank"] == []
    assert {plan.case for plan in run.history.all(Plan)} == {run.history.last(Retrieved).cases[0].case.id}


def test_without_cases_none_is_replayed_or_shown(develop):
    model = ScriptedModel()
    run = develop(model, variant="no-cases", replays=None, iterations=2)
    assert [(found.cases, found.replays) for found in run.history.all(Retrieved)] == [([], [])]
    assert run.history.last(Ranking).order == []
    assert "# Case" not in model.prompts["plan"][0]
    assert run.result.best_from == "agents"


@pytest.mark.parametrize("variant", ["no-cases", "research-agent"])
def test_a_small_model_with_no_example_fills_in_one_function(develop, variant):
    class Small(ScriptedModel):
        small = True

        def complete(self, request, progress):
            text = request.start + (" tabular_pipeline(Ridge())" if "```" in request.start else " a line.")
            if request.start == "Reflection:":
                text = next(steps)
            return Reply(text=text, prompt_tokens=1, completion_tokens=1)

    steps = iter([EDIT])
    run = develop(Small(), variant=variant)
    (script,) = run.history.all(Script)
    assert "Write the new `make_model`" in script.calls[0].request.user
    assert (run.result.best_from, script.repairs) == ("agents", ["imported Ridge"])


def test_features_are_asked_for_only_once_there_is_a_model():
    guess = constant_script("tabular_regression")
    assert functions_meant("Add features.", guess) == ["make_model"]
    assert functions_meant("Add features.", guess.replace("DummyRegressor", "Ridge")) == ["add_features"]
    assert functions_meant("Add features.", constant_script("time_series_regression")) == ["learn"]
    assert functions_meant("Add features.", LINEAR) == []


@pytest.mark.parametrize("protocol", ["ours", "paper"])
def test_the_researcher_picks_its_own_steps(develop, dsagent, protocol):
    steps = ["Action: inspect", RUN, EDIT, RUN, "Let me think.", EDIT, "**Action:** Now `run` it.", "Action: finish"]
    model = ScriptedModel(step=steps, write=[block(BROKEN), block(LINEAR)])
    run = develop(model, variant="research-agent", protocol=protocol, iterations=3)
    taken = [(step.iteration, step.action) for step in run.history.all(Step)]
    assert taken == [*((1, action) for action in ("inspect", None, "edit", "run", None, "edit", "run")), (2, "finish")]
    prompts = model.prompts["step"]
    assert 'The columns are ["a", "b", "c"]' in prompts[1]
    assert "has not been edited" in prompts[2]
    assert "no_such_column'] not in index" in prompts[4]
    assert "That is no action" in prompts[5]
    assert "Lines look apt." in prompts[7]
    assert BROKEN.strip() in model.prompts["write"][1]
    assert (run.result.scripts, run.result.scripts_ran, set(run.result.usage)) == (2, 1, {"Researcher"})
    assert "Fit a line." in (run.path / "report.html").read_text()
    assert "Fit a line." in dsagent("show", run.path, "--agent", "researcher")[1]


def test_a_researcher_that_never_acts_runs_out_of_steps(develop):
    run = develop(ScriptedModel(step=["Action: inspect"]), variant="research-agent", iterations=2)
    assert (len(run.history.all(Step)), run.result.best_from) == (2 * STEPS_AN_ITERATION, "constant")


def test_a_researcher_is_resumed(run_with, seat_model, tmp_path):
    with pytest.raises(DsagentError):
        run_with(ScriptedModel(step=[EDIT, DsagentError("Gone.")]), variant="research-agent", out="run")
    model = seat_model(ScriptedModel(step=[RUN]))
    assert scripting.resume("run", show=False).result.best_from == "agents"
    assert model.prompts["write"] == []
    assert read_run(tmp_path / "run").brief.format == 3


def test_a_reply_that_runs_on_is_held_to_its_first_step():
    text = "<think>Action: finish</think>## Reflection: a\nb\n- **Action**: Edit\nReflection: c\nAction: run"
    assert read_step(text) == {"reflection": "a\nb", "action": "Edit"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"protocol": "papers"}, "Did you mean 'paper'"),
        ({"variant": "x"}, "no variant 'x'"),
        ({"protocol": "paper", "replays": 2}, "replays no case"),
        ({"protocol": "paper", "model": "none"}, "a --model"),
        ({"variant": "research-agent", "human": "planner"}, "one agent alone"),
    ],
)
def test_settings_that_contradict_the_method_are_refused(run_with, options, words):
    with pytest.raises(InputError, match=words):
        run_with(ScriptedModel(), **options)
