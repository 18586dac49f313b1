"""With no option set, the split follows how the rows hang together."""

import numpy as np
import pandas as pd
import pytest

from dsagent.tasks.profile.leaks import find_leaks
from dsagent.tasks.scoring import copies
from dsagent.tasks.scoring.splits import make_split
from support import linear_table, load

TABLE, RANDOM = linear_table(400), np.random.default_rng(1)
CLASSES = TABLE.assign(y=np.where(TABLE.y + RANDOM.normal(size=400) > 0, "up", "down"))
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.sort(RANDOM.integers(900, size=400)), "D")
PEOPLE = np.arange(400) // 4
PANEL = pd.DataFrame({"land": np.repeat(list("ABCDEFGH"), 30), "jahr": np.tile(np.arange(1990, 2020), 8)})
PANEL["y"] = 3 * PANEL.jahr + RANDOM.normal(size=240)
COINS = pd.DataFrame(RANDOM.normal(size=(150, 6)).round(4), columns=list("abcdef"))
COINS["y"] = RANDOM.choice(["heads", "tails"], 150)
TRIPLES = COINS.assign(original=[f"r{n}" for n in range(150)]).loc[RANDOM.permutation(np.arange(450) // 3)]
STAMPS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(10**7, size=450), "s")
WORDS = [" ".join(RANDOM.choice([f"word{n}" for n in range(99)], 12)) for _ in range(150)]


def rule(tmp_path, table, test=None, **spec):
    return make_split(load(tmp_path, table, test, **spec), 0).rule


def sides(split):
    """The numbers of the file's rows on both sides of each fold and of the holdout."""
    development, holdout = split.sides
    return [(development, holdout), *((development[train], development[valid]) for train, valid in split.folds)]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (TABLE, "shuffled"),
        (CLASSES.sort_values("y"), "stratified"),
        (TABLE.sort_values("y"), "shuffled"),
        (TABLE.sort_values("a"), "shuffled"),
        (TABLE.assign(born=RANDOM.permutation(DAYS), town=[f"t{n % 50}" for n in range(400)]), "shuffled"),
        (TABLE.assign(year=(2000 + 3 * TABLE.a).round()), "shuffled"),
        (CLASSES.assign(a=CLASSES.a > 0, b=CLASSES.b > 0), "stratified"),
        (pd.concat([TABLE, TABLE[:40]]), "shuffled, with copies kept together"),
        (TABLE.assign(patient_id=PEOPLE), "grouped by 'patient_id'"),
        (CLASSES.assign(who=RANDOM.permutation(100)[PEOPLE], y=CLASSES.y[PEOPLE].array), "grouped by 'who'"),
        (TABLE.assign(who=[f"w{n}" for n in PEOPLE], a=TABLE.a[PEOPLE].array, age=PEOPLE % 61), "grouped by 'who'"),
        (TABLE.assign(day=DAYS), "rolling in 'day'"),
        (TABLE.assign(day=DAYS.where(np.arange(400) % 50 > 0)), "rolling in 'day'"),
        (TABLE.assign(day=DAYS, y=TABLE.y + np.arange(400) / 20).sample(frac=1, random_state=0), "rolling in 'day'"),
        (TABLE.assign(year=2000 + np.arange(400) // 40), "rolling in 'year'"),
        (PANEL, "rolling in 'jahr'"),
        (PANEL.sample(frac=1, random_state=0), "rolling in 'jahr'"),
        (TABLE.assign(y=TABLE.y.cumsum()), "rolling through the file"),
        (TABLE.assign(day=DAYS, user_id=np.arange(400) % 80), "rolling in 'day' and grouped by 'user_id'"),
    ],
)
def test_the_split_that_is_chosen(tmp_path, table, expected):
    assert rule(tmp_path, table) == expected


def test_no_customer_is_on_both_sides_and_the_user_is_told(tmp_path):
    customers = pd.Series([f"C{n}" for n in PEOPLE]).mask(np.arange(400) % 40 == 0)
    for spec in ({}, {"id_column": "customer"}):
        task = load(tmp_path, CLASSES.assign(customer=customers), **spec)
        assert "group_column" in task.inferred
        assert any("'customer' recurs" in note and "--trust customer" in note for note in task.notes)
        for first, second in sides(make_split(task, 0)):
            assert len(second) > 40
            assert not set(customers[first].dropna()) & set(customers[second])


@pytest.mark.parametrize(
    "table",
    [
        TRIPLES,
        TRIPLES.assign(exported_at=STAMPS),
        TRIPLES.assign(exported_at=STAMPS, batch=RANDOM.integers(900, size=450)),
        TRIPLES.assign(**{name: TRIPLES[name] + RANDOM.normal(0, 0.002, 450) for name in "abcdef"}),
        TRIPLES[["y", "original"]].assign(
            review=[[WORDS[n], WORDS[n].upper(), f"{WORDS[n]} !"][k % 3] for k, n in enumerate(TRIPLES.index)]
        ),
    ],
    ids=["exact", "one cell", "two cells", "noise", "text"],
)
@pytest.mark.parametrize("spec", [{}, {"group_column": "shop"}])
def test_copies_stay_on_one_side(tmp_path, table, spec):
    table = table.assign(shop=table.index % 20) if spec else table
    originals = table.original.to_numpy()
    for first, second in sides(make_split(load(tmp_path, table, drop="original", **spec), 0)):
        assert len(second) > 30
        assert not set(originals[first]) & set(originals[second])


@pytest.mark.parametrize(
    ("table", "name"),
    [
        (TRIPLES.drop(columns="original").assign(exported_at=STAMPS), "duplicates"),
        (TRIPLES.assign(basket=RANDOM.random(450)), "original"),
        (TABLE.assign(day=DAYS), "day"),
        (TABLE.assign(y=TABLE.y.cumsum()), "order"),
    ],
)
def test_trust_gives_the_random_split_back(tmp_path, table, name):
    task = load(tmp_path, table, trust=name)
    split = make_split(task, 0)
    assert split.rule in ("shuffled", "stratified")
    assert find_leaks(task, split) == ([], [])


def test_the_split_follows_the_test_rows(tmp_path):
    table = TABLE.assign(day=DAYS, user_id=np.arange(400) // 8)
    assert rule(tmp_path, table.drop(table.index[::4]), table[::4]) == "shuffled"
    assert rule(tmp_path, table[:320], table[320:]) == "rolling in 'day' and grouped by 'user_id'"
    table, held = TABLE.assign(day=DAYS[::8].repeat(8)), np.arange(400) // 8 % 4 == 1
    assert rule(tmp_path, table[~held], table[held]) == "grouped by 'day'"


def test_test_rows_that_copy_training_rows_are_predicted_but_not_scored(tmp_path):
    task = load(tmp_path, TABLE[:300], TABLE[280:])
    assert (len(task.test), list(task.test.labelled)) == (120, list(range(20, 120)))
    assert make_split(load(tmp_path, TABLE, TABLE), 0).holdout


def test_an_order_that_cannot_be_split_by_is_left_to_the_user(tmp_path):
    task = load(tmp_path, CLASSES.assign(day=DAYS, y=np.where(np.arange(400) < 30, "old", "new")))
    assert [(leak.name, leak.droppable) for leak in task.leaks] == [("day", False)]


def test_every_seed_seals_the_same_rows(tmp_path):
    task = load(tmp_path, CLASSES)
    first, second = make_split(task, 0), make_split(task, 7)
    assert list(first.holdout.ids) == list(second.holdout.ids)
    assert list(first.folds[0][1]) != list(second.folds[0][1])


def test_slices_of_a_long_table_show_whether_it_has_near_copies(monkeypatch):
    monkeypatch.setattr(copies, "SCREENED", 400)
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.normal(size=(2000, 5))), pd.DataFrame({"y": random.normal(size=2000)})
    assert copies.find_copies(X, y, [], near=True).max() == 1999
    X, y = (pd.concat([table, table[:500] + 1e-4], ignore_index=True) for table in (X, y))
    assert copies.find_copies(X, y, [], near=True)[2000:].tolist() == list(range(500))


@pytest.mark.parametrize("own_columns", [1, 2, 4])
def test_columns_that_move_together_make_no_copies_and_hide_none(own_columns):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(240, own_columns))).add_prefix("x")
    X = X.assign(inches=X.x0 / 2.54, again=X.x0 + random.normal(scale=0.05, size=240), total=X.sum(axis=1))
    y = pd.DataFrame({"y": np.where(X.x0 > 0, "up", "down").astype(object)})
    assert copies.find_copies(X, y, [], near=True).max() >= 237
    if own_columns > 2:
        X, y = pd.concat([X, X[:80] + 1e-4], ignore_index=True), pd.concat([y, y[:80]], ignore_index=True)
        found = copies.find_copies(X, y, [], near=True)
        assert (found[240:] == found[:80]).all()


def test_people_of_one_kind_are_not_copies_but_a_repeated_rare_class_is():
    random, count = np.random.default_rng(0), 3000
    is_student = random.random(count) < 0.1
    X = pd.DataFrame({name: random.integers(30, size=count) + 30 for name in "abcdefgh"})
    X[is_student] = random.integers(3, size=(is_student.sum(), 8))
    y = pd.DataFrame({"y": np.where(~is_student & (random.random(count) < 0.3), "high", "low").astype(object)})
    X["weight"] = random.permutation(count)
    assert copies.find_copies(X, y, [], near=True).max() == count - 1

    rare = np.flatnonzero(y.y == "high")[:100]
    X = pd.concat([X, X.iloc[rare].assign(weight=count + rare)], ignore_index=True)
    found = copies.find_copies(X, pd.concat([y, y.iloc[rare]], ignore_index=True), [], near=True)
    assert (found[count:] == found[rare]).all()
