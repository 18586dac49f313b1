"""What a run may spend, and how much a model can read."""

import numpy as np
import pandas as pd
import pytest

from dsagent import api, develop
from dsagent.agents.models.base import PromptTooLong
from dsagent.agents.models.choice import prepare_model
from support import LINEAR, WORSE, ScriptedModel, block, chat_endpoint, linear_table, write_csv

pytestmark = pytest.mark.usefixtures("two_folds")


def test_the_cost_stays_under_its_ceiling_and_the_best_is_kept(seat_model, table_path, monkeypatch):
    model = seat_model(ScriptedModel())
    monkeypatch.setattr(api, "prepare_model", prepare_model)
    with chat_endpoint(model) as url:
        options = {"model": "ours", "base_url": url, "price": (1, 1000), "max_cost": 1, "replays": 0, "show": False}
        run = develop(table_path, target="y", iterations=5, **options)
    calls = sum(map(len, model.prompts.values()))
    assert run.result.cost == pytest.approx(calls * 0.101)
    assert 0.4 < run.result.cost <= 1
    assert (run.result.status, run.score < 0.2) == ("completed", True)
    assert "--max-cost" in (run.path / "report.html").read_text()


class Narrow(ScriptedModel):
    def __init__(self, characters, **replies):
        super().__init__(**replies)
        self.characters, self.refused = characters, 0

    def complete(self, request, progress):
        if len(request.system + request.user) > self.characters:
            self.refused += 1
            raise PromptTooLong("the context is full")
        return super().complete(request, progress)


@pytest.fixture
def wide_path(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 150))).add_prefix("measurement_")
    return write_csv(tmp_path / "wide.csv", linear_table().join(noise.round(3)))


@pytest.mark.parametrize("stated", [None, 3000])
def test_a_prompt_shrinks_around_the_whole_script(run_with, wide_path, stated):
    long = WORSE + "".join(f"\nSETTING_{n} = {n}" for n in range(100))
    model = Narrow(10_000, write=[block(long), block(LINEAR)])
    run = run_with(model, wide_path, iterations=2, context_tokens=stated)
    assert run.result.iterations_ran == 2
    assert bool(model.refused) == (not stated)
    assert run.history.candidates[0].code.strip() in model.prompts["write"][1]


def test_a_context_that_holds_no_prompt_ends_the_run_with_what_it_has(run_with):
    run = run_with(Narrow(200))
    assert run.result.status == "completed"
    assert "the context is full" in (run.path / "report.html").read_text()
