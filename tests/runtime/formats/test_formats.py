"""Every format gives the table that the clean CSV gives, or a message that says what settles it."""

import bz2
import gzip
import json
import lzma
import random
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from dsagent.runtime.errors import InputError
from dsagent.runtime.formats import delimited, dialect, packing, reading
from dsagent.runtime.formats.dialect import Dialect
from dsagent.runtime.formats.reading import read_table
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.spec import TaskSpec
from support import write_csv

TABLE = pd.DataFrame(
    {
        "id": [f"{n:03}" for n in range(1, 21)],
        "size": [None, *(1000.25 + n for n in range(19))],
        "city": ["Zürich", "NA"] * 10,
        "day": pd.date_range("2024-03-05", periods=20),
        "price": range(0, 200, 10),
    }
)
CSV = TABLE.to_csv(index=False).encode()
LINES = TABLE.assign(day=TABLE.day.astype(str)).to_json(orient="records", lines=True).encode()


def workbook(path):
    with pd.ExcelWriter(path.with_suffix(".xlsx")) as book:
        pd.DataFrame({"note": ["Read me"] * 30}).to_excel(book, sheet_name="About", index=False)
        TABLE.to_excel(book, sheet_name="Sales", index=False, startrow=2, startcol=1)
        book.sheets["Sales"].write(0, 0, "Sales in March")
    path.with_suffix(".xlsx").rename(path)


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", CSV)
        archive.writestr("__MACOSX/._table.csv", b"\0")


WRITERS = {
    "xlsx": workbook,
    "parquet": lambda path: TABLE.set_index(TABLE.index[::-1] ** 2).astype({"city": "category"}).to_parquet(path),
    "json lines": lambda path: path.write_bytes(LINES),
    "json array": lambda path: path.write_text(json.dumps(list(map(json.loads, LINES.splitlines())), indent=1)),
    "gzip": lambda path: path.write_bytes(gzip.compress(LINES)),
    "bzip2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "zstd": lambda path: path.write_bytes(pa.compress(CSV, "zstd", asbytes=True)),
    "zip": zipped,
    "stray commas": lambda path: path.write_bytes(CSV.replace(b",", b";").replace(b"\n", b",,\n")[:-1] + b"a remark"),
    "a second title and header": lambda path: path.write_bytes(
        CSV.replace(b"011,", b"\nThe other region\n" + CSV.partition(b"\n")[0] + b"\n011,")
    ),
    "sums under a blank line": lambda path: path.write_bytes(CSV + b",,,,\n,1009,,,95\n"),
    "two date formats": lambda path: path.write_bytes(
        CSV.replace(b"2024-03-2", b"03/2").replace(b"03/2", b"2024/03/2")
    ),
}


def same_rows(one, other):
    for part in ("X", "y", "keys"):
        pd.testing.assert_frame_equal(getattr(one, part), getattr(other, part))


@pytest.mark.parametrize("form", WRITERS)
def test_as_training_or_test_rows_whatever_its_name(form):
    WRITERS[form](Path("table"))
    clean = write_csv(Path("clean.csv"), TABLE)
    expected = load_task(clean, TaskSpec(target="price")).train
    assert (expected.ids[6], expected.X.city[1], expected.X["size"][1]) == ("007", "NA", 1000.25)
    same_rows(load_task(Path("table"), TaskSpec(target="PRICE")).train, expected)
    test = load_task(clean, TaskSpec(target="price", test="table", trust="duplicates")).test
    same_rows(test.take(test.labelled), expected)
    assert len(test) == {"sums under a blank line": 22}.get(form, 20)


def test_test_rows_may_be_saved_in_another_way_than_training_rows():
    TABLE.to_csv("train.csv", sep=";", decimal=",", index=False, encoding="cp1252", date_format="%d.%m.%Y")
    spec = TaskSpec(
        target="price",
        separator=";",
        decimal=",",
        encoding="cp1252",
        test=write_csv(Path("t"), TABLE),
        trust="duplicates",
    )
    task = load_task(Path("train.csv"), spec)
    same_rows(task.test, task.train)


def test_true_and_false_are_the_same_in_every_letter_case():
    table = TABLE.assign(garden=["true", "false"] * 10, sold=["TRUE"] * 10 + ["FALSE"] * 10)
    table.assign(garden=table.garden == "true", sold=table.sold == "TRUE").to_excel("test.xlsx", index=False)
    task = load_task(write_csv(Path("train.csv"), table), TaskSpec(target="sold", test="test.xlsx", trust="duplicates"))
    same_rows(task.test, task.train)
    assert (task.train.classes, task.train.X.garden[0]) == (["FALSE", "TRUE"], "true")


def test_a_sheet_may_hold_its_numbers_as_text():
    pd.DataFrame({"size": ["1,5", "2,25"] * 6, "price": ["435.405", "90.000"] * 6}).to_excel("t.xlsx", index=False)
    assert load_task(Path("t.xlsx"), TaskSpec(target="price", metric="rmse")).train.y.price[0] == 435_405


@pytest.fixture
def inspect(dsagent):
    def run(text, *options):
        Path("table.csv").write_text(text)
        status, out, err = dsagent("inspect", "table.csv", "--json", *options)
        assert status == 0, err
        return json.loads(out)

    return run


def column(*cells):
    return "x;y\n" + "".join(f"{cell};{n}\n" for n, cell in enumerate(cells * 6))


@pytest.mark.parametrize(
    ("cells", "options", "median", "note"),
    [
        (["$537K", "$1.2M", "$900"], [], 537_000, "thousands, millions"),
        (["12%", "7.5%", "40%"], [], 12, "12% as 12"),
        (["EUR 1.234,50", "EUR 2,00", "EUR 9.000,00"], [], 1234.5, "decimal commas"),
        (["1,234", "2,500", "3,125"], ["--decimal", ","], 2.5, "decimal commas"),
        (["1,234", "2,500", "3,125"], ["--decimal", "."], 2500, "between thousands"),
        (["1", "2", "3", "?", "n/a"], [], 2, "'?', 'n/a' to missing"),
        (["1", "2", "3", "-999", "-999"], [], 1, "--missing=-999"),
        (["1", "2", "3", "-999", "-999"], ["--missing=-999"], 2, ""),
    ],
)
def test_inspect_gives_the_median_and_says_what_was_converted(inspect, cells, options, median, note):
    found = inspect(column(*cells), *options)
    assert found["medians"]["x"] == median
    assert note in " ".join(found["notes"]) if note else not found["notes"]


def test_the_order_of_day_and_month_can_be_stated(inspect):
    text = column("01/02/2024", "03/04/2024")
    assert "--date-order" in " ".join(inspect(text)["notes"])
    assert [inspect(text, "--date-order", order)["examples"]["x"][0] for order in ("dmy", "mdy")] == [
        "2024-02-01",
        "2024-01-02",
    ]


def test_a_file_without_a_header_loses_no_row(inspect):
    found = inspect("".join(f"{n}.5,{n % 3},{'ab'[n % 2]}\n" for n in range(20)), "--target", "3")
    assert (found["rows"], found["target"], found["classes"]) == (20, ["column_3"], {"a": 10, "b": 10})


def test_inspect_shows_a_table(dsagent):
    workbook(Path("book"))
    status, out, _ = dsagent("inspect", "book", "--target", "price")
    assert status == 0
    assert all(words in out for words in ("20 rows, 5 columns", "1009.25", "read the sheet 'Sales'"))
    assert "Did you mean 'Sales'" in dsagent("inspect", "book", "--sheet", "Sale")[2]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (gzip.compress(CSV)[:-20], "cannot be unpacked"),
        (TABLE.to_parquet()[:-20], "cannot be read as Parquet"),
        (LINES.replace(b'"004"', b"004"), "line 4: not valid JSON"),
        (b"```json\n" + LINES, "line 1: not valid JSON"),
        (CSV.replace(b"004", b"0\x004"), "line 5 holds a NUL"),
        (b"%PDF-1.7", "is a PDF"),
    ],
    ids=["gzip", "parquet", "json", "fence", "nul", "pdf"],
)
def test_damage_is_named(content, words):
    Path("table").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_table(Path("table"))


@pytest.mark.parametrize(
    ("module", "limit", "value", "words"),
    [
        (packing, "LARGEST_FILE", len(CSV) - 1, "which is the limit"),
        (dialect, "MOST_COLUMNS", 4, "5 columns, and the limit is 4"),
        (reading, "LONGEST_CELL", 9, "line 2: a cell is over the limit of 9"),
    ],
)
def test_limits(monkeypatch, module, limit, value, words):
    Path("table").write_bytes(gzip.compress(CSV))
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match=words):
        read_table(Path("table"))


PIECES = ["a", "Zoë", "日本", ",", ";", "|", "\t", '"', "'", "\n", " ", "007", "NA", "=1", "\\", "#", "-", "1.5"]


@pytest.mark.parametrize("seed", range(60))
def test_whatever_is_written_is_read_back(seed):
    rng = random.Random(seed)
    rows, width = rng.randint(12, 60), rng.randint(1, 6)
    cells = [["".join(rng.choices(PIECES, k=rng.randint(0, 4))).strip() for _ in range(width)] for _ in range(rows)]
    table = pd.DataFrame(cells).add_prefix("name ").assign(n=list(map(str, range(rows))), y="yes")
    writing = {"sep": rng.choice(delimited.SEPARATORS), "lineterminator": rng.choice(["\n", "\r\n"])}
    table.to_csv("text", index=False, encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16"]), **writing)
    table.to_json("json", orient="records", lines=True, force_ascii=rng.random() < 0.5)
    table.to_parquet("parquet")
    for name in ("text", "json", "parquet"):
        read = read_table(Path(name), Dialect(target=("y",))).cells
        assert read.to_dict("list") == table.to_dict("list"), name


@pytest.mark.parametrize("seed", range(60))
def test_damage_anywhere_gives_a_table_or_a_message(seed):
    rng = random.Random(seed)
    rng.choice(list(WRITERS.values()))(path := Path("table"))
    data = bytearray(path.read_bytes())
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data))
        data[start : start + rng.randint(0, 3)] = rng.randbytes(rng.randint(0, 3))
    path.write_bytes(data)
    try:
        outcome = len(load_task(path, TaskSpec(target="price")).train) >= 10
    except InputError as error:
        outcome = "table" in str(error)
    assert outcome
