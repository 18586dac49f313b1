"""What holds of every split, on tables drawn at random."""

import numpy as np
import pandas as pd
import pytest

from dsagent.tasks.scoring.splits import make_split
from support import load


@pytest.mark.parametrize("rule", ["random", "group", "time", "both"])
@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_on_both_sides(tmp_path, rule, seed):
    rng = np.random.default_rng(seed)
    rows, gap = int(rng.integers(120, 500)), int(rng.integers(0, 4))
    table = pd.DataFrame(
        {
            "id": [f"r{n}" for n in range(rows)],
            "owner": rng.integers(rng.integers(30, 90), size=rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(200, size=rows), "D"),
            "x": rng.normal(size=rows),
            "y": rng.choice(list("abc"), rows, p=[0.7, 0.25, 0.05]) if seed % 2 else rng.normal(size=rows),
        }
    )
    spec = {"group_column": "owner"} if rule in ("group", "both") else {}
    spec |= {"time_column": "day", "gap": f"{gap}d"} if rule in ("time", "both") else {}
    task, by_id = load(tmp_path, table, **spec), table.set_index("id")
    split = make_split(task, seed)
    ids = split.development.ids
    pairs = [(ids.iloc[train], ids.iloc[valid]) for train, valid in split.folds]
    validated = pd.concat([valid for _, valid in pairs])
    assert validated.is_unique
    if rule in ("random", "group"):
        assert {*validated, *(split.holdout.ids if split.holdout else ())} == set(table.id)
    for learnt, scored in pairs + ([(ids, split.holdout.ids)] if split.holdout else []):
        before, after = by_id.loc[learnt], by_id.loc[scored]
        assert not set(learnt) & set(scored)
        if "group_column" in spec:
            assert not set(before.owner) & set(after.owner)
        if "time_column" in spec:
            assert (after.day.min() - before.day.max()).days > gap
    assert [valid.tolist() for _, valid in make_split(task, seed).folds] == [v.tolist() for _, v in split.folds]
