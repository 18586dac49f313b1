import pandas as pd
import pytest

from dsagent.runtime.errors import InputError
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.spec import TaskSpec, read_spec

ROWS = [[f"{n:03}", f"{1000 + n}.5", ["Zürich", "NA"][n % 2], f"2024-03-{n + 10}", str(n * 2)] for n in range(1, 15)]
HEADER = ["id", "size", "city", "day", "price"]


def text(separator=",", change=lambda row: row):
    return "\n".join(separator.join(row) for row in [HEADER, *map(change, ROWS)]) + "\n"


def load(tmp_path, content, target="price", **spec):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_task(path, TaskSpec(target=target, **spec))


def cell(position, rewrite):
    return lambda row: [rewrite(value) if i == position else value for i, value in enumerate(row)]


def test_a_clean_file(tmp_path):
    task = load(tmp_path, text())
    assert {c.name: c.type for c in task.columns} == {"id": "id", "size": "number", "city": "category", "day": "date"}
    assert task.train.X.iloc[0].tolist() == [1001.5, "NA", pd.Timestamp("2024-03-11")]
    assert task.train.ids[6] == "007"
    assert task.train.y.price.sum() == 210


FORMS = {
    "semicolons and decimal commas": text(";", cell(1, lambda v: v.replace(".", ","))),
    "points between thousands": text(";", cell(1, lambda v: f"1.{v[1:4]},5")),
    "currency and thousands": text(",", cell(1, lambda v: f'"$1,{v[1:]}"')),
    "tabs": text("\t"),
    "padding": text(" , "),
    "sep line": "sep=;\n" + text(";"),
    "BOM and CRLF": "\ufeff" + text().replace("\n", "\r\n"),
    "UTF-16": text("\t").encode("utf-16"),
    "Windows-1252": text().encode("cp1252"),
    "title and blank lines": "Sales report,,,,\n\n" + text() + ",,,,\n",
    "total row": text() + "Total,14112,,,210\n",
    "footer": text() + "Exported on Monday\n",
    "repeated header": text().replace("007,", ",".join(HEADER) + "\n007,"),
    "trailing separators": text().replace("\n", ",,\n"),
    "day first": text(",", cell(3, lambda v: f"{v[8:]}/03/2024")),
    "month first": text(",", cell(3, lambda v: f"03/{v[8:]}/2024")),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_ways_of_saving_give_the_same_table(tmp_path, form):
    clean, other = load(tmp_path, text()).train, load(tmp_path, FORMS[form]).train
    pd.testing.assert_frame_equal(other.X, clean.X)
    pd.testing.assert_frame_equal(other.y, clean.y)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("a,price\n", "no rows"),
        ("a,price\n1,2\n2,3\n", "at least 10"),
        (text().replace("1005.5", "1005,5"), "line 6: 6 cells where the header has 5"),
        (text().replace("1005.5", '"1005.5'), "line 6.*quotation mark"),
        (text().replace("city", "size"), "two columns called 'size'"),
        (b"PK\x03\x04...", "Save it as CSV"),
        (text(",", cell(4, lambda v: "7")), "'price' is '7' in every row"),
        (text(",", cell(4, lambda v: "")), "0 row"),
        ("price\n" + "\n".join(map(str, range(20))), "no column to predict from"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, content)


def test_a_word_in_a_numeric_target_is_named(tmp_path):
    with pytest.raises(InputError, match="line 4: the target 'price' is 'six'"):
        load(tmp_path, text().replace(",6\n", ",six\n"), metric="rmse")


@pytest.mark.parametrize("written", ["-6", "(6)", "6-", "\u22126", "\uff0d\uff16", "-$6.00"])
def test_negative_numbers(tmp_path, written):
    assert load(tmp_path, text().replace(",6\n", f",{written}\n")).train.y.price[2] == -6


def test_dates_that_read_both_ways_are_reported_and_cannot_decide_a_split(tmp_path):
    content = text(",", cell(3, lambda v: f"0{int(v[9]) % 9 + 1}/03/2024"))
    assert any("day and month" in note for note in load(tmp_path, content).notes)
    with pytest.raises(InputError, match="day and month"):
        load(tmp_path, content, time_column="day")


def test_na_is_a_label_among_words_and_a_gap_among_numbers(tmp_path):
    assert load(tmp_path, text(), target="CITY").train.classes == ["NA", "Zürich"]
    task = load(tmp_path, text(",", cell(4, lambda v: {"2": "NA", "4": "1.0"}.get(v, "0" if int(v) % 4 else "1"))))
    assert (len(task.train), len(task.train.classes)) == (13, 2)
    assert any("left out 1 row" in note for note in task.notes)


def test_task_yaml_keeps_names_as_typed(tmp_path):
    path = tmp_path / "task.yaml"
    path.write_text("Target: no\nid-column: 007\nmetric: ROC AUC\ndescription:\n")
    assert read_spec(path) == TaskSpec(target=["no"], id_column="007", metric="roc_auc")
    path.write_text("target:\u00a0y\ntypes:\n\tzip: category\n")
    assert read_spec(path) == TaskSpec(target=["y"], types={"zip": "category"})


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("targte: y", "Did you mean 'target'"),
        ("target: a\ntarget: b", "twice"),
        ("problem: ranking", "problem cannot be 'ranking'"),
        ("- a", "keys and values"),
        ("target: [a", "not valid YAML"),
    ],
)
def test_a_bad_task_yaml_is_refused(tmp_path, content, words):
    (tmp_path / "task.yaml").write_text(content)
    with pytest.raises(InputError, match=words):
        read_spec(tmp_path / "task.yaml")
