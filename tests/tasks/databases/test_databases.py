"""SQLite and DuckDB files, and the PostgreSQL that `.ci/with-postgres` starts."""

import json
import os
import shutil
import sqlite3
import sys
import uuid
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pandas as pd
import psycopg
import pytest
import sqlalchemy as sa

from dsagent import InputError, Run, resume
from dsagent.runtime.formats import packing
from dsagent.runtime.formats.reading import read_table
from dsagent.tasks.databases import alchemy
from dsagent.tasks.databases.copying import as_files, to_predict
from dsagent.tasks.databases.opening import open_database
from dsagent.tasks.databases.selection import Selection
from dsagent.tasks.load.loading import load_task
from dsagent.tasks.spec import TaskSpec

POSTGRES = pytest.param("postgres", marks=pytest.mark.service)
SECRET = "s3cret-word"
CUSTOMERS = [(n, n * 7 % 10, f"shop {n % 6}", n * 7 % 10 + 3 * (n % 6) + n % 4 / 10) for n in range(1, 61)]
SHOP = f"""
CREATE TABLE customers (id INTEGER PRIMARY KEY, visits INTEGER, shop TEXT, y NUMERIC(8, 2));
INSERT INTO customers VALUES {", ".join(map(str, CUSTOMERS))};
CREATE TABLE shops (shop TEXT, size INTEGER);
INSERT INTO shops VALUES {", ".join(str((f"shop {n}", 10 * n)) for n in range(6))};
CREATE VIEW newcomers AS SELECT id, visits, shop FROM customers WHERE id <= 5;
"""


def only(*kinds):
    return pytest.mark.parametrize("shop", kinds, indirect=True)


@pytest.fixture
def postgres():
    """A new database, with a URL whose user may do anything to it."""
    if not (address := os.environ.get("DSAGENT_TEST_POSTGRES")):
        (pytest.fail if "postgres" in os.environ.get("DSAGENT_TEST_REQUIRE", "") else pytest.skip)("no PostgreSQL here")
    name = f"shop_{uuid.uuid4().hex}"
    with psycopg.connect(address, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        yield sa.make_url(address).set(database=name).render_as_string(hide_password=False)
        # This fails if dsagent has left a connection open.
        server.execute(f"DROP DATABASE {name}")


@pytest.fixture(params=["sqlite", "duckdb", POSTGRES])
def shop(request, tmp_path):
    kind = request.param
    data = request.getfixturevalue("postgres") if kind == "postgres" else str(tmp_path / "my shop#1.db")
    connect = {"sqlite": sqlite3.connect, "duckdb": duckdb.connect, "postgres": psycopg.connect}[kind]

    def run(script):
        with closing(connect(data)) as connection:
            (connection.executescript if kind == "sqlite" else connection.execute)(script)
            connection.commit()

    run(SHOP)
    return SimpleNamespace(data=data, run=run, kind=kind)


def rows_of(data, **selection):
    with as_files(data, Selection(**selection), TaskSpec()) as files:
        table = read_table(files.data / "train.parquet")
    return {name: table.text(name).tolist() for name in table.cells}


def task_of(data, table="customers", **spec):
    with as_files(data, Selection(table=table), TaskSpec(target="y", **spec)) as files:
        return load_task(files.data, files.spec)


def test_tables_give_the_task_that_their_files_would(shop, tmp_path):
    pd.DataFrame(CUSTOMERS, columns=["id", "visits", "shop", "y"]).to_csv("customers.csv", index=False)
    pd.DataFrame({"shop": [f"shop {n}" for n in range(6)], "size": range(0, 60, 10)}).to_csv("shops.csv", index=False)
    expected = load_task(Path("customers.csv"), TaskSpec(target="y", join="shops.csv:shop"))
    for join in ("SHOPS:shop", "shops.csv:shop"):
        task = task_of(shop.data, "Customers", join=join, test="newcomers")
        pd.testing.assert_frame_equal(task.train.X, expected.train.X)
        pd.testing.assert_frame_equal(task.train.y, expected.train.y)
        assert (task.spec.name, len(task.test)) == ("customers", 5)


def test_a_query_is_sent_as_it_was_written(shop):
    query = (
        "-- Isn't it; few?\nSELECT id, ':a; into %s' AS \"b c\" FROM customers WHERE shop LIKE '%5' ORDER BY 1 DESC;\n"
    )
    Path("few.SQL").write_text(query + "-- The end")
    expected = {"id": [str(n) for n in range(59, 0, -6)], "b c": [":a; into %s"] * 10}
    assert rows_of(shop.data, query=query) == rows_of(shop.data, query="few.SQL") == expected


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "Its tables are 'customers', 'newcomers', 'shops'."),
        (["--table", "custmers"], "has no table 'custmers'. Did you mean 'customers'?"),
        (["--table", "shops", "--query", "SELECT 1"], "Choose one"),
        (["--table", "customers", "--join", "shop:shop"], "no table 'shop' for --join, and there is no such file"),
        (["--table", "customers", "--join", "shops"], "names no key"),
        (["--table", "customers", "--target", "z"], "Error: The table customers has no column 'z'"),
        (["--query", "SELECT nothing_here FROM shops"], "nothing_here"),
        (["--query", "SELECT * FROM shops WHERE size < 0"], "The query has no rows"),
        (["--query", "SELECT size, size FROM shops"], "The query has two columns called 'size'"),
        (["--query", "SELECT 1; DROP TABLE shops"], "several statements"),
        (["--query", "DROP TABLE shops"], "must be a SELECT"),
    ],
)
def test_a_mistake_is_named(shop, dsagent, flags, words):
    status, _, errors = dsagent("inspect", shop.data, *flags)
    assert status == 2
    assert words in errors


def test_the_database_itself_refuses_to_write(shop, tmp_path):
    """The statements are sent without the check that a --query gets."""
    statements = ["DELETE FROM shops RETURNING *", "WITH a AS (SELECT 1) UPDATE shops SET size = 0 RETURNING *"]
    statements += {
        "sqlite": ["VACUUM INTO 'made'", "ATTACH 'made' AS other"],
        "duckdb": ["COPY shops TO 'made'", "ATTACH 'made' AS other"],
        "postgres": ["SELECT wipe()", "SELECT 1; COMMIT; DELETE FROM shops"],
    }[shop.kind]
    if shop.kind == "postgres":
        shop.run("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM shops; SELECT 1' LANGUAGE sql")
    before = rows_of(shop.data, table="shops"), {path: path.read_bytes() for path in tmp_path.iterdir()}
    for statement in statements:
        with pytest.raises(InputError), open_database(shop.data) as database:
            list(database.read(statement))
    assert before == (rows_of(shop.data, table="shops"), {path: path.read_bytes() for path in tmp_path.iterdir()})


@only("duckdb")
def test_a_view_cannot_read_another_file(shop):
    Path("private.csv").write_text("a\n1\n")
    shop.run("CREATE VIEW outside AS SELECT * FROM 'private.csv'")
    with pytest.raises(InputError, match="uses another file"):
        rows_of(shop.data, table="outside")


@only("duckdb", POSTGRES)
def test_stored_types_keep_their_meaning(shop):
    shop.run(
        """
        CREATE SCHEMA sales;
        CREATE TABLE sales."Odd %"
            (k NUMERIC(30), b BOOLEAN, d DATE, t TIMESTAMPTZ, u UUID, l TEXT[], i INTERVAL, j JSON);
        INSERT INTO sales."Odd %" VALUES
            (123456789012345678901234, true, '2024-03-01', '2024-03-01 12:00+02',
             '00000000-0000-0000-0000-00000000000a', ARRAY['a', 'b'], '90 minutes', '{"a": 1}'),
            (NULL, NULL, 'infinity', '-infinity', NULL, NULL, NULL, NULL)
        """
    )
    rows = rows_of(shop.data, table="sales.odd %")
    assert [cells[1] for cells in rows.values()] == [""] * 8
    assert [cells[0] for cells in rows.values()] == [
        *("123456789012345678901234", "True", "2024-03-01", "2024-03-01 10:00:00Z"),
        *("00000000-0000-0000-0000-00000000000a", "a|b", "1:30:00", '{"a": 1}'),
    ]


@only("sqlite")
def test_a_column_may_change_its_type_between_batches(shop, monkeypatch):
    monkeypatch.setattr(alchemy, "ROWS_AT_ONCE", 2)
    shop.run(
        "CREATE TABLE mixed (a, b, c, d); INSERT INTO mixed VALUES "
        "(1, NULL, 1, NULL), (2, NULL, '', NULL), (2.5, 7, 9007199254740993, NULL), (3, 8, 4, NULL)"
    )
    assert rows_of(shop.data, table="mixed") == {
        "a": ["1", "2", "2.5", "3"],
        "b": ["", "", "7", "8"],
        "c": ["1", "", "9007199254740993", "4"],
        "d": [""] * 4,
    }


@only("sqlite")
def test_a_file_can_stand_in_for_one_of_several_side_tables(shop):
    Path("shops.csv").write_text("shop,size")
    known = ["shops.parquet:shop", "newcomers.parquet:id"]
    with to_predict(shop.data, Selection(table="customers"), ["shops.csv"], known, print) as (_, joins):
        assert [join.name for join in joins] == ["shops.csv", "newcomers.parquet"]


@only("sqlite")
@pytest.mark.parametrize("name", ["test", "train", "submissions", "a/b"])
def test_a_side_table_is_one_whatever_its_name(shop, name):
    shop.run(f'ALTER TABLE shops RENAME TO "{name}"')
    task = task_of(shop.data, join=f"{name}:shop")
    assert (len(task.train), task.test, "size" in task.train.X) == (60, None, True)
    assert not [note for note in task.notes if "not used" in note.lower()]


@only("sqlite")
def test_endless_rows_are_refused(shop, monkeypatch):
    monkeypatch.setattr(packing, "LARGEST_FILE", 100_000)
    with pytest.raises(InputError, match="The query holds over"):
        rows_of(shop.data, query="WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n")


@only("sqlite", "duckdb")
def test_a_file_may_be_a_url_or_damaged_and_a_lone_table_needs_no_name(shop):
    shop.run("DROP VIEW newcomers; DROP TABLE customers")
    assert list(rows_of(f"{shop.kind}:///{shop.data}")) == ["shop", "size"]
    with pytest.raises(InputError, match="does not exist"):
        rows_of(f"{shop.kind}:///absent.db")
    assert not Path("absent.db").exists()
    with pytest.raises(InputError, match="is a database"):
        read_table(Path(shop.data))
    Path(shop.data).write_bytes(Path(shop.data).read_bytes()[:200])
    with pytest.raises(InputError, match="Cannot read the"):
        rows_of(shop.data)


@only("duckdb")
def test_a_missing_driver_names_the_extra(shop, monkeypatch, dead_url):
    monkeypatch.delitem(sys.modules, "dsagent.tasks.databases.duck", raising=False)
    for name in ("duckdb", "psycopg"):
        monkeypatch.setitem(sys.modules, name, None)
    for data in (shop.data, dead_url.replace("http", "postgres")):
        with pytest.raises(InputError, match=r"dsagent\[databases\]"):
            rows_of(data)


@only("sqlite")
def test_a_query_is_refused_where_no_transaction_is_read_only(shop, monkeypatch):
    monkeypatch.delitem(alchemy._READ_ONLY, "sqlite")
    assert rows_of(shop.data, table="shops")
    with pytest.raises(InputError, match="cannot keep a query from writing"):
        rows_of(shop.data, query="SELECT 1")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("inspect postgresql://ada:{secret}@{host}/shop", "Cannot connect to the PostgreSQL database shop"),
        ("inspect mysql://ada:{secret}@{host}/shop", "Cannot connect to the MySQL database shop"),
        ("inspect postgresql://{host}/shop?password={secret}&sslmode={secret}", "sslmode"),
        ("inspect postgresql://ada:a@{secret}@{host}/shop", "%40"),
        ("inspect postgresql://{host}/shop?password=a@{secret}", "%40"),
        ("inspect postgresql://{host}/shop&password={secret}", "does not follow a ?"),
        ("inspect postgresql://ada:{secret}/shop", "cannot be read"),
        ("inspect postgresql:/ada:{secret}@{host}/shop", "cannot be read"),
        ("inspect host=db;Password={secret}", "cannot be read"),
        ("inspect nonesuch://ada:{secret}@{host}/shop", "knows no database called nonesuch"),
        ("inspect table.csv --join postgresql://ada:{secret}@{host}/shop:id", "Only the data itself"),
        ("inspect table.csv postgresql://ada:{secret}@{host}/shop", "extra argument"),
        ("resume run --data postgresql://ada:{secret}@{host}/shop", "Leave out --data"),
        ("show postgresql://ada:{secret}@{host}/shop", "ada:***@"),
        ("inspect table.csv --table customers", "need a SQLite file"),
    ],
)
def test_no_message_has_the_password(dsagent, dead_url, table_path, command, words):
    status, output, errors = dsagent(*command.format(secret=SECRET, host=dead_url.removeprefix("http://")).split())
    assert (status, SECRET in output + errors) == (2, False)
    assert words in errors


@only(POSTGRES)
def test_a_wrong_password_is_not_repeated(shop):
    wrong = sa.make_url(shop.data).set(password=SECRET).render_as_string(hide_password=False)
    with pytest.raises(InputError, match="password authentication failed") as refusal:
        rows_of(wrong)
    assert SECRET not in str(refusal.value)


@only(POSTGRES)
def test_a_server_gives_one_moment_in_the_order_of_the_key(shop):
    shop.run("UPDATE customers SET visits = 0 WHERE id = 1")
    assert rows_of(shop.data, table="customers")["id"][:2] == ["1", "2"]
    with open_database(shop.data) as database:
        list(database.read("SELECT * FROM customers"))
        shop.run("DELETE FROM shops")
        assert sum(map(len, database.read("SELECT * FROM shops"))) == 6


@only("sqlite", POSTGRES)
def test_a_run_from_start_to_export(shop, run_with, dsagent, two_folds, tmp_path):
    Path("own.py").write_text(
        "def fit(X, y, task):\n    return 0\n\ndef predict(model, X):\n    return X['visits'] + 0.3 * X['size']\n"
    )
    options = {"table": "customers", "join": "shops:shop", "test": "newcomers", "start": "own.py", "trials": 0}
    run = run_with(None, shop.data, out="run", iterations=0, **options)
    before = run.predict("run/data/test.parquet")["y"]
    assert before.tolist() == pytest.approx([10, 10, 10, 20, 20], abs=0.5)

    # Later rows get the side table as it is now.
    shop.run("UPDATE shops SET size = size + 100")
    assert dsagent("predict", "run", shop.data, "--table", "newcomers", "--out", "p.csv")[0] == 0
    assert (pd.read_csv("p.csv")["y"] - before > 20).all()
    with pytest.warns(UserWarning, match="side table shops is read from"):
        assert run.predict(shop.data, query="SELECT * FROM newcomers")["y"].min() > 30
    assert dsagent("refit", "run", shop.data, "--table", "customers", "--out", "again")[0] == 0
    assert Run.open("again").predict("run/data/test.parquet")["y"].min() > 30

    # Going on needs no database.
    shop.run("DROP VIEW newcomers; DROP TABLE customers; DROP TABLE shops")
    shutil.copytree("run", "stopped")
    lines = Path("run/transcript.jsonl").read_text().splitlines(keepends=True)
    Path("stopped/transcript.jsonl").write_text("".join(lines[:1]))
    assert resume("stopped", show=False).result.validation == run.result.validation
    Path("own.py").write_text(Path("own.py").read_text().replace("0.3", "0.31"))
    assert run.continue_(iterations=0, start="own.py", out="more", show=False).result.status == "completed"
    assert dsagent("export", "run", "exported")[0] == 0
    Path("run").rename("moved")
    assert dsagent("refit", "moved", shutil.copy("moved/data/train.parquet", "."), "--out", "from-a-file")[0] == 0

    assert json.loads(lines[0])["task"]["spec"]["source"].startswith("The table customers of the ")
    if shop.kind == "postgres":
        url, files = sa.make_url(shop.data), [path for path in tmp_path.rglob("*") if path.is_file()]
        for private in (url.password, f"{url.host}:{url.port}"):
            assert [path for path in files if private.encode() in path.read_bytes()] == []
