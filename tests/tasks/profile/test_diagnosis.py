import numpy as np
import pandas as pd

import generated
from dsagent.tasks.profile.diagnosis import diagnose
from dsagent.tasks.profile.summarising import glimpse
from dsagent.tasks.scoring.scorer import Scorer
from dsagent.tasks.scoring.splits import make_split
from support import linear_table, load


def test_mistakes_between_classes_are_counted(tmp_path):
    task = load(tmp_path, linear_table(100).assign(y=["cat"] * 70 + ["dog"] * 30))
    lines = diagnose(task, Scorer(task, task.train), pd.DataFrame({"cat": [0.9] * 100, "dog": 0.1}))
    assert lines == [
        "The likeliest class is right on 70.0% of rows, and gets 90.0%.",
        'Lowest recalls: "dog" 0%, "cat" 100%.',
        'Rows of one class taken for another: "dog" for "cat" 30.',
    ]


def test_a_forecasts_worst_series_is_named(tmp_path):
    task = load(tmp_path, generated.sales(8, 60), target="sales", horizon=4, metric="mae")
    scorer = Scorer.of_folds(task, make_split(task, 0))
    predictions = (scorer.rows.y + 7 * (scorer.rows.X["_series"] == "3").to_numpy()[:, None]).reset_index(drop=True)
    assert any('"3": +7 / 7' in line for line in diagnose(task, scorer, predictions))


def test_padding_shows_in_the_glimpse_of_sequences(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 30))
    values[:, 19:] = 0.5
    task = load(tmp_path, pd.DataFrame(values).add_prefix("x_").assign(y=[1, 2] * 20), modality="time_series")
    lines = glimpse(task, make_split(task, 0))
    assert lines[0].endswith("stops changing 20 to 20.")
    assert {line.rpartition(" -> ")[2] for line in lines[1:]} == {'{"y": 1}', '{"y": 2}'}
