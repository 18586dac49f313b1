"""What counts as quoting a cell."""

import pandas as pd
import pytest

from dsagent.agents.cases.cells import Cells, literals

TABLE = pd.DataFrame(
    {
        "city": ["Leeds"] * 20,
        "name": ["Zoë O'Neil", "mean", *(f"Person {n}" for n in range(18))],
        "note": ["Called twice about invoice QX77812, and was not happy with the answer", *["fine"] * 19],
        "income": [-48213.77, 65536, *[500.0] * 18],
    }
)


def quotations(*texts):
    return Cells([TABLE]).quoted_in(texts, known=["strategy='mean'"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rows such as ZOË O'NEIL of Leeds stand out.", "Rows such as [value] of [value] stand out."),
        ('One says "and was not happy with the answer".', 'One says "[value]".'),
        ("Match QX77812, or -48213.770.", "Match [value], or -[value]."),
        ("Use 500 trees and the mean, if not happy.", "Use 500 trees and the mean, if not happy."),
    ],
)
def test_prose(text, expected):
    assert quotations(text).blanked(text) == expected


@pytest.mark.parametrize(
    ("line", "column"),
    [
        ("X.city == 'Leeds'", None),
        ("HashingVectorizer(n_features=65536)", None),
        ("SimpleImputer(strategy='mean')", None),
        ("X.name == 'Zo\\xeb O\\'Neil'", "name"),
        ("f'{X} QX77812'", "note"),
        ("X.income == -48213.77", "income"),
    ],
)
def test_code_may_name_a_common_category_but_no_rare_cell(line, column):
    assert quotations(line, *literals(line)).column_in(line) == column


def test_comments_and_docstrings_are_cleared_and_the_code_is_not_touched():
    code = 'def f(X):\n    """Such as\n    Person 7."""\n    return X.city == "Leeds"  # é, Person 3 of Leeds\n'
    cleared = code.replace("Person 7", "[value]").replace("Person 3 of Leeds", "[value] of [value]")
    assert quotations(code).without_remarks(code) == cleared


PEOPLE = pd.DataFrame(
    {
        "born": pd.to_datetime(["1987-03-14 08:31:07", *["1990-12-01 00:00:00"] * 12]),
        "joined": ["5 June 2011", *[None] * 12],
        "salary": [52000, *[48213.77] * 12],
        "bonus": ["£1,250", *[None] * 12],
        "age": [47, *[30] * 12],
        "share": [0.125, *[None] * 12],
        "area": [1500, 300, *[None] * 11],
    }
)


@pytest.mark.parametrize(
    "cell",
    [
        *("1987-03-14", "1987-03-14T08:31:07", "14/03/1987", "3/14/87", "14.03.1987", "19870314", "14-Mar-87"),
        *("14th of March 1987", "March 14, 1987", "1987年3月14", "542709067", "1990-12-01", "2011-06-05"),
        *("52000", "52000.0", "52,000", "52 000", "52.000", "52_000", "52k", "5.2e4", "1250"),
        *("48213.77", "48,213.77", "48.213,77", "48213.8", "48,214", "48213", "48.2K", "47", "12.5%", "0,125"),
    ],
)
def test_a_number_or_a_date_is_blanked_in_any_spelling(cell):
    text = f"One row has {cell}, so use 200 trees."
    assert Cells([PEOPLE]).quoted_in([text]).blanked(text) == "One row has [value], so use 200 trees."


@pytest.mark.parametrize(
    ("code", "column"),
    [
        ("X.iloc[:, 0] == pd.Timestamp('1987-03-14')", "born"),
        ("ODD = datetime(1987, 3, 14)", "born"),
        ("pd.Timestamp(day=14, month=3, year=1987)", "born"),
        ("(X.born.dt.year == 1987) & (X.born.dt.month == 3) & (X.born.dt.day == 14)", "born"),
        ("X['salary'] == 52_000", "salary"),
        ("ODD = 5.2e4", "salary"),
        ("X.salary.fillna(value=52000)", "salary"),
        ("X.query('salary != 52000')", "salary"),
        ("is_52000 = True", "salary"),
        ("Model(start=48213.77)", "salary"),
        ("if X.age.max() == 47:\n    pass", "age"),
        ("OLDEST_AGE = 47", "age"),
        ("LARGEST = 1500\nX.area.clip(0, LARGEST)", "area"),
        ("X.sample(min(len(X), 1500))", None),
        ("X.age > 30", None),
        ("Model(trees=1500, leaves=47).fit(X[['area', 'age']], y, rounds=300)", None),
        ("for _ in range(47):\n    X.age += 1", None),
        ("Network((87, 3, 14))", None),
    ],
)
def test_code_may_have_settings_but_no_number_or_date_of_a_row(code, column):
    assert Cells([PEOPLE]).quoted_in([code, *literals(code)]).column_in(code) == column


def test_a_name_is_no_category_for_having_many_rows_in_a_large_table():
    visits = pd.DataFrame({"name": [f"Person {n // 12}" for n in range(2400)]})
    assert Cells([visits]).quoted_in(["Person 17"]).column_in("X.name == 'Person 17'") == "name"


def test_the_rows_numbers_make_no_setting_a_secret():
    text = "Use 300 trees with 31 leaves."
    assert (
        Cells([pd.DataFrame({"row": [str(n) for n in range(1, 900, 2)] + ["300"]})]).quoted_in([text]).blanked(text)
        == text
    )
