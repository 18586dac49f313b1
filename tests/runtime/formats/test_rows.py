"""No row is lost, made up or misplaced, whatever stands around it and however the file is cut into batches."""

import csv
import json
import uuid
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.dialect import Dialect
from dsagent.runtime.formats.reading import read_batches, read_table

HEADER = "region,units,sales\n"
ROWS = [(f"R{n // 4}", n % 7 + 1, 10.25 * n + 3) for n in range(12)]


def read(content, to_predict=False, **dialect):
    Path("t").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(Path("t"), Dialect(**dialect), to_predict)


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def total(label, rows, how=np.sum):
    return [(label, *(round(how(column), 2) for column in list(zip(*rows, strict=True))[1:]))]


def grouped(label, above=False):
    groups = [(rows, total(label.format(rows[0][0]), rows)) for rows in (ROWS[:4], ROWS[4:8], ROWS[8:])]
    return [row for rows, added in groups for row in (added + rows if above else rows + added)]


TOTALS = {
    "at the end": ROWS + total("Total", ROWS),
    "under any name": ROWS + total("Company", ROWS),
    "with no name": ROWS + total("", ROWS),
    "on top": total("Gesamt", ROWS) + ROWS,
    "and an average": ROWS + total("Sum", ROWS) + total("Average", ROWS, np.mean),
    "of each group": grouped("{} Total") + total("Grand Total", ROWS),
    "of each group, named alike": grouped("Subtotal"),
    "of each group, with no name": grouped(""),
    "above each group": grouped("All {}", above=True),
}


@pytest.mark.parametrize("form", TOTALS)
def test_totals_are_left_out_of_training_and_kept_among_rows_to_predict(form):
    table = read(HEADER + lines(TOTALS[form]))
    assert table.text("sales").astype(float).tolist() == [row[2] for row in ROWS]
    assert "totals or averages" in table.notes[0]
    assert len(read(HEADER + lines(TOTALS[form]), to_predict=True).cells) == len(TOTALS[form])


@pytest.mark.parametrize("last", ["Average,4,95", "Total,4,95", "Sum,,", "New York,,", "#1,2,3", ",,"])
def test_a_last_row_that_only_looks_like_a_footer_is_a_row(last):
    assert len(read(HEADER + lines(ROWS) + last, to_predict=True).cells) == 13
    if not last.endswith(","):
        assert len(read(HEADER + lines(ROWS) + last).cells) == 13


@pytest.mark.parametrize("to_predict", [False, True])
def test_a_line_of_units_and_a_closing_remark_are_no_rows(to_predict):
    table = read(f"{HEADER},pieces,[EUR]\n{lines(ROWS)}Exported on Monday\n", to_predict)
    assert list(table.cells.index) == list(range(3, 15))
    assert len(read(f"{HEADER}R0,?,?\n{lines(ROWS)}", to_predict).cells) == 13


def test_a_category_called_total_is_no_total():
    rng = np.random.default_rng(0)
    rows = zip(rng.choice(["total", "partial", "average"], 600), rng.integers(0, 4, 600), strict=True)
    assert len(read("loss,claims\n" + lines(rows)).cells) == 600


def test_an_empty_line_in_a_single_column_is_a_row_to_predict():
    assert read("x\n1\n\n3\n\n", to_predict=True).text("x").tolist() == ["1", "", "3"]


def test_empty_cells_may_be_left_out_at_the_end_but_a_lost_cell_is_refused():
    table = read(HEADER + lines(row[: 2 + n % 2] for n, row in enumerate(ROWS)))
    assert table.text("sales").tolist()[:2] == ["", "13.25"]
    assert "6 lines, such as line 2" in table.notes[0]
    with pytest.raises(InputError, match="line 6: 2 cells where the header has 3"):
        read(HEADER + lines([*ROWS[:4], ("R1", 44.0), *ROWS[5:]]))


@pytest.mark.parametrize(("one", "other"), [('",1,2', '",3,4'), ('"big,1,2', 'nail 5",3,4'), ('",1,2', 'R,3,"')])
def test_lone_quotation_marks_swallow_no_rows(one, other):
    with pytest.raises(InputError, match="line 5: a lone quotation mark joins the rows up to line 9"):
        read(f"{HEADER}{lines(ROWS[:3])}{one}\n{lines(ROWS[3:6])}{other}\n{lines(ROWS[6:])}")


def test_quotation_marks_within_a_cell_or_after_a_space():
    table = read('size, name, y\n1, "Smith, J", 2\n3, nail 5", 4\n5, "two\nlines, too" , 6\n7, bolt 2", 8\n')
    assert table.text("name").to_dict() == {2: "Smith, J", 3: 'nail 5"', 4: "two\nlines, too", 6: 'bolt 2"'}


def test_line_ends_within_a_cell_are_alike_in_every_format():
    table = pd.DataFrame({"text": ["one\r\ntwo"], "y": [1]})
    for content in (table.to_csv(index=False), table.to_json(orient="records"), table.to_parquet()):
        assert read(content).text("text").tolist() == ["one\ntwo"]


def test_batches_keep_cells_of_many_lines_whole_and_count_the_lines():
    texts = [f'Dear "{n}",\n' + "a line of a letter\n" * 5 + "bye" for n in range(6000)]
    pd.DataFrame({"text": texts, "n": range(6000)}).to_csv("t", index=False, quoting=csv.QUOTE_ALL)
    batches = [table.text("text") for table in read_batches(Path("t"), 50_000, to_predict=True)]
    assert max(map(len, batches)) < 600
    assert pd.concat(batches).to_dict() == {2 + 7 * n: text for n, text in enumerate(texts)}


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("\u22126", "utf-8"), ("5 µg ±2", "utf-8"), ("£3", "cp1252"), ("20°C", "cp1252"), ("東京", "utf-32")],
)
def test_a_single_sign_is_read_rightly(word, encoding):
    table = read(f"{HEADER}{lines(ROWS)}{word},1,2\n".encode(encoding))
    assert table.text("region").iloc[-1] == word
    assert (word in " ".join(table.notes)) == (encoding == "cp1252")


def test_a_stray_byte_is_named_and_garbles_nothing():
    with pytest.raises(InputError, match=r"line 6 has a byte that is not utf-8.*--encoding"):
        read((HEADER + "Zürich,1,2\n" * 4).encode() + b"caf\xe9,1,2\n")


def test_a_small_file_that_describes_a_vast_table_is_refused():
    with pytest.raises(
        InputError, match="up to line 2237, has 2,237 rows of 2,237 columns, and the limit is 5,000,000"
    ):
        read("\n".join(json.dumps({f"key {n}": n}) for n in range(30_000)))
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["y", 1, 2])
        sheet.write("XFD100000", "x")
    with pytest.raises(InputError, match="reaches XFD100000"):
        read_table(Path("t.xlsx"))


def test_a_sheet_gives_its_merged_cells_its_percentages_and_its_types():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:E1", "Sales report")
        sheet.write_row("A2", ["region", "rate", "label", "day", "y"])
        sheet.merge_range("A3:A5", "North")
        sheet.write_column("B3", [0.5, 0.07, 1.255], book.add_format({"num_format": "0.0%"}))
        sheet.write_column("C3", [5, 6, 7], book.add_format({"num_format": '0"%"'}))
        sheet.write_column("D3", [date(2024, 1, 31)] * 3, book.add_format({"num_format": "d/m/yy"}))
        sheet.write_column("E3", [0.1 + 0.2, None, 2])
    table = read_table(Path("t.xlsx"))
    assert table.cells.loc[3].tolist() == ["North", "50%", 5, pd.Timestamp("2024-01-31"), 0.3]
    assert table.cells.loc[4].tolist()[:2] == ["North", "7%"]
    assert (table.percents, table.text("y").tolist()) == ({"rate"}, ["0.3", "", "2"])


def test_parquet_keeps_its_types_its_periods_and_its_index_of_times():
    times = pd.date_range("2024-03-30", periods=2, tz="Europe/Berlin")
    periods = {unit: pd.period_range("2024-12-01", periods=2, freq=unit) for unit in "MQD"}
    pd.DataFrame({"x": np.float32([0.1, -999]), **periods}, times).to_parquet("t")
    table = read_table(Path("t"), Dialect(missing=("-999",)))
    assert table.cells.loc[1].tolist() == [0.1, "2024-12", "2024-Q4", pd.Timestamp("2024-12-01"), times[0]]
    assert (table.text("x").tolist(), str(table.cells.time.dt.tz)) == (["0.1", ""], "Europe/Berlin")


def test_parquet_gives_other_types_as_text():
    key = uuid.UUID(int=2**127 + 255)
    columns = {"key": pa.array([key.bytes], pa.uuid()), "raw": [b"\xff\0"], "word": ["é".encode()], "tags": [[1, 2]]}
    pq.write_table(pa.table({**columns, "price": [Decimal("1.10")], "none": [None]}), "t")
    assert read_table(Path("t")).cells.loc[1].tolist() == [str(key), "ff00", "é", "1|2", 1.1, ""]
