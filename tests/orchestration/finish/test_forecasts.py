"""A whole run on a calendar with a zone and a closed day."""

import pandas as pd
import pytest

from support import ScriptedModel, block

pytestmark = pytest.mark.usefixtures("two_folds")

FALLING = """
import numpy as np
def fit(X, y, task):
    return np.polyfit(X["_step"], y, 1)
def predict(model, X):
    return np.polyval(model, X["_step"])
"""


def test_a_forecast_keeps_the_users_calendar_and_stays_above_zero(run_with):
    days = pd.date_range("2024-07-01", "2024-10-29", tz="Europe/Berlin")
    days = days[days.dayofweek < 6]
    table = pd.DataFrame({"day": days[:-4], "y": range(2 * len(days[:-4]) + 1, 1, -2)})
    run = run_with(ScriptedModel(write=[block(FALLING)]), table, horizon=4)
    written, predicted = pd.read_csv(run.path / "forecast.csv"), run.predict()
    assert list(written.day) == list(days[-4:].astype(str))
    assert (list(predicted.day), str(predicted.day.dt.tz)) == (list(days[-4:]), "Europe/Berlin")
    assert list(written.y) == pytest.approx([1, 0, 0, 0]) == list(predicted.y)
