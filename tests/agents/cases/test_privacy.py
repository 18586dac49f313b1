import json

import numpy as np
import pandas as pd
import pytest

from dsagent.runtime.errors import InputError
from support import ScriptedModel, linear_table, write_csv

pytestmark = pytest.mark.usefixtures("two_folds")

MARK = "zebrafinch"


def test_no_samples_lets_no_cell_out_through_a_leak_or_the_split(run_with, tmp_path):
    table = linear_table()
    days = pd.date_range("1987-03-14", periods=len(table))
    table = table.assign(y=(table.y > 0).astype(int), tell=np.where(table.y > 0, MARK, "goldcrest"), day=days)
    path, model = write_csv(tmp_path / "leaky.csv", table), ScriptedModel()
    with pytest.raises(InputError, match="--trust tell"):
        run_with(model, path, samples=False, time_column="day")
    assert not any(model.prompts.values())
    run_with(model, path, samples=False, time_column="day", trust=["tell"])
    assert model.prompts["plan"]
    assert [cell for cell in (MARK, "goldcrest", "1987") if cell in json.dumps(model.prompts)] == []
