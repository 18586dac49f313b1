"""What is inferred about a task, and how the user overrules it."""

import numpy as np
import pandas as pd
import pytest
import yaml

import generated
from dsagent.runtime.errors import InputError
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.scoring.splits import make_split
from dsagent.tasks.spec import parse_spec
from support import linear_table, load, write_csv


def wide(values, y):
    return pd.DataFrame(values).add_prefix("v_").assign(y=np.resize(y, len(values)))


NOISE = np.random.default_rng(0).normal(size=(90, 30))
SALES = generated.sales(6, 70).rename(columns={"sales": "y"})


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        (generated.reviews(), "text_regression"),
        (generated.reviews(words="好差", filler="我 们 看 了 这 部 电 影", space=""), "text_regression"),
        (generated.reviews().assign(shop="a", stars=3, y=["p", "q"] * 120), "text_classification"),
        (wide(NOISE, [0, 1]).assign(name=generated.reviews().review), "tabular_classification"),
        (wide(np.tile(NOISE, 8).cumsum(axis=1), ["p", "q"]), "time_series_classification"),
        (wide(NOISE.cumsum(axis=1), [1, 2, 3, 4]), "time_series_classification"),
        (wide(NOISE.cumsum(axis=1), NOISE[:, 0]), "tabular_regression"),
        (wide(NOISE + 3 * NOISE[:, :1], ["p", "q"]), "tabular_classification"),
        (SALES, "time_series_regression"),
        (linear_table().assign(day=pd.date_range("2024-01-01", periods=120)), "tabular_regression"),
    ],
)
def test_the_kind_is_inferred(tmp_path, table, kind):
    assert load(tmp_path, table).kind == kind


def test_drop_and_type_overrule_what_is_inferred(tmp_path):
    table = linear_table().assign(zip=np.resize([10115, 20095], 120), day=20240131, y=np.resize([1, 2, 3], 120))
    task = load(tmp_path, table, drop="B", types=["zip=category", "day=date", "a=id", "y=category"])
    assert {column.name: column.type for column in task.columns} == {
        "a": "id",
        "c": "category",
        "zip": "category",
        "day": "date",
    }
    assert (task.spec.problem, task.train.X.day[0]) == ("classification", pd.Timestamp("2024-01-31"))


def test_task_yaml_says_what_flags_say(tmp_path):
    folder = tmp_path / "task"
    folder.mkdir()
    for name in ("train", "later"):
        write_csv(folder / f"{name}.csv", linear_table().assign(w=2))
    write_csv(folder / "side.csv", pd.DataFrame({"c": ["u", "v"], "size": [1, 2]}))
    (folder / "own.py").write_text("def miss(a, b, sample_weight): return abs(a - b) @ sample_weight")
    keys = {"valid": "later.csv", "join": "side.csv:c", "metric": "own.py:miss", "direction": "lower", "drop": ["a"]}
    (folder / "task.yaml").write_text(
        yaml.dump(keys | {"target": "y", "weight-column": "w", "type": {"size": "category"}})
    )
    task = load_task(folder, parse_spec({"drop": ["b"], "metric": f"{folder}/own.py:miss"}, "Options"))
    assert task.train.X.iloc[0].to_dict() in ({"c": "u", "size": "1"}, {"c": "v", "size": "2"})
    assert (task.validation_rows, task.metric.score(task.train.y, task.train.y + 1, task.train.weights)) == (
        120,
        pytest.approx(480),
    )
    assert not any("Not used" in note for note in task.notes)


def test_sequences_with_a_row_a_step_are_made_wide(tmp_path):
    long = generated.recordings()
    task = load(
        tmp_path,
        long.sample(frac=1, random_state=0),
        long[:45].drop(columns="y"),
        series_column="take",
        time_column="ms",
    )
    assert (task.kind, len(task.train), list(task.modality.channels)) == ("time_series_classification", 120, ["x", "z"])
    first = task.train.X[task.train.ids == "t0"][task.modality.channels["x"]].iloc[0]
    assert first.dropna().tolist() == long.x[long["take"] == "t0"].tolist()
    assert task.test.ids.tolist()[:2] == ["t0", "t1"]


def test_series_can_have_several_keys_and_columns_that_never_change(tmp_path):
    table = pd.concat([SALES.assign(item=item, aisle=f"{item}{item}") for item in "pq"])
    future = table.week == table.week.max()
    task = load(tmp_path, table[~future], table[future][["item", "store", "week"]])
    assert (set(task.spec.series_column), task.modality.forecast.withheld) == ({"store", "item"}, ("promo", "footfall"))
    assert set(task.test.X.aisle) == {"pp", "qq"}


def test_validation_reaches_as_far_ahead_as_the_test_rows(tmp_path):
    weeks = SALES.week.rank(method="dense")
    task = load(tmp_path, SALES[weeks <= 64], SALES[weeks > 66], known="promo")
    assert (task.modality.forecast.gap, task.modality.forecast.horizon, task.modality.forecast.withheld) == (
        2,
        4,
        ("footfall",),
    )
    split = make_split(task, 0)
    step = split.development.X["_step"]
    assert [sorted(set(step[valid] - step[train].max())) for train, valid in split.folds] == [[3, 4, 5, 6]] * len(
        split.folds
    )


def test_a_validation_file_sets_the_horizon_and_must_be_later(tmp_path):
    weeks = SALES.week.rank(method="dense")
    assert load(tmp_path, SALES[weeks <= 65], valid=write_csv(tmp_path / "v.csv", SALES[weeks > 65])).spec.horizon == 5
    with pytest.raises(InputError, match=r"validation row\(s\) are not later"):
        load(tmp_path, SALES[weeks != 65], valid=write_csv(tmp_path / "v.csv", SALES[weeks == 65]))


def test_last_rows_without_a_target_are_the_ones_to_forecast(tmp_path):
    late = SALES.week > SALES.week.max() - pd.Timedelta(weeks=3)
    task = load(tmp_path, SALES.assign(y=SALES.y.mask(late), footfall=SALES.footfall.mask(late)))
    assert (len(task.test), task.spec.horizon, task.spec.known) == (late.sum(), 3, ("promo",))


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"time_column": "week", "series_column": "promo"}, r"lines \d+ and \d+: these rows differ"),
        ({"horizon": 3, "group_column": "store"}, "not by group"),
        ({"horizon": 60}, "shorten --gap or --horizon"),
        ({"horizon": 3, "modality": "tabular"}, "--horizon is for forecasting"),
        ({"horizon": 3, "metric": "accuracy"}, "accuracy means classes, and --horizon a quantity"),
        ({"known": "prommo"}, "Did you mean 'promo'"),
        ({"gap": "2", "modality": "tabular"}, "--gap needs a time"),
        ({"types": ["week=number"]}, "'week' cannot be a number"),
        ({"weight_column": "week"}, "line 2: the weight"),
        ({"metric": "none.py:f", "direction": "lower"}, "does not exist"),
        ({"metric": "math:hypot"}, "--direction"),
        ({"metric": "json:dumps", "direction": "lower"}, "The metric dumps failed"),
        ({"metric": "mae", "direction": "higher"}, "lower is better"),
        ({"target": "promo", "positive_label": "yes"}, "not a class of 'promo'"),
        ({"target": "promo", "series_column": "store"}, "use --group-column"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, spec, words):
    with pytest.raises(InputError, match=words):
        make_split(load(tmp_path, SALES, **spec), 0)


def test_test_rows_must_lie_within_the_horizon(tmp_path):
    weeks = SALES.week.rank(method="dense")
    with pytest.raises(InputError, match="6 steps ahead, beyond --horizon 2"):
        load(tmp_path, SALES[weeks <= 64], SALES[weeks > 64], horizon=2)
    with pytest.raises(InputError, match="not later"):
        load(tmp_path, SALES, SALES, horizon=2)


@pytest.mark.parametrize(("labels", "positive"), [("no no yes", "yes"), ("1 1 0", "1"), ("ham ham spam", "spam")])
def test_the_positive_class_says_yes_or_is_the_rarer(tmp_path, labels, positive):
    assert load(tmp_path, linear_table().assign(y=labels.split() * 40)).spec.positive_label == positive


def test_a_comma_in_a_class_name_does_not_make_tags(tmp_path):
    assert load(tmp_path, linear_table().assign(y=["Paris, TX", "Austin, TX", "Rome"] * 40)).targets == ["y"]
