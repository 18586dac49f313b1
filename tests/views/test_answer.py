"""How the outcome of a run is worded."""

import re
from pathlib import Path

import pytest

from dsagent import Run
from dsagent.runtime.errors import figure
from dsagent.views import answer
from support import linear_table, write_csv

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize(
    ("value", "digits", "written"),
    [
        (137453.2, 5, "137453"),
        (-35204.7, 4, "-35205"),
        (999.6, 3, "1000"),
        (0.12346, 4, "0.1235"),
        (3e15, 5, "3e+15"),
    ],
)
def test_a_score_is_written_without_an_exponent_unless_it_is_vast(value, digits, written):
    assert figure(value, digits) == written


@pytest.mark.usefixtures("two_folds")
def test_prices_are_written_in_full_and_a_run_with_nothing_to_try_says_so(dsagent):
    write_csv(Path("prices.csv"), linear_table().assign(y=lambda rows: rows.y * 10**6))
    options = ["--target", "y", "--model", "none", "--bank", "empty", "--no-shipped-cases", "--out", "run"]
    shown = " ".join(dsagent("develop", "prices.csv", *options)[1].split())
    assert "With no agents and no solution in the case bank, the model is the baseline" in shown
    dsagent("export", "run", "model")
    for text in (shown, Path("run/report.html").read_text(), Path("model/MODEL_CARD.md").read_text()):
        assert (f"{Run.open('run').score:.0f}" in text, re.findall(r"\de\+\d", text)) == (True, [])


@pytest.mark.parametrize(("score", "is_explained"), [(0.9, False), (1.1, True)])
def test_an_ensemble_that_is_behind_a_single_script_says_why_it_is_used(score, is_explained):
    scores = {"constant": 2.0, "replay": 1.0, "agents": None, "blend": score}
    stated = {"scores": scores, "intervals": dict.fromkeys(scores), "higher_is_better": False}
    result = Run.open(STORED / "development").result.model_copy(update=stated)
    assert ("partly lucky" in answer.validation_scores(result)[-1].remark) == is_explained
