"""A reply that is merged into a script must leave one that runs from top to bottom."""

import pytest

from dsagent.agents.scripts.repair import assemble

BASE = """
import math

FIRST = 1
SIZES = [2]
SIZES.append(3)


def helper():
    return FIRST + LAST


LAST = 10


def fit(X, y, task):
    return FIRST


def predict(model, X):
    return helper()
"""


@pytest.mark.parametrize("mend", [True, False])
@pytest.mark.parametrize(
    ("constants", "answer", "expected"),
    [
        ("NEW = 2 * FIRST", "NEW", 2),
        ("NEW = LAST + 1\nNEWER = NEW + FIRST", "NEWER", 12),
        ("NEW = helper()", "NEW", 11),
        ("NEW = sum(SIZES)", "NEW", 5),
        ("NEW = [size * LAST for size in SIZES]", "NEW", [20, 30]),
        ("SIZES.append(4)", "SIZES", [2, 3, 4]),
        ("FIRST = LAST - 3", "FIRST", 7),
        ("NEW = LAST\nFIRST = NEW + 1", "FIRST", 11),
        ("LAST = 2 * LAST", "LAST", 20),
        ("LAST += 1", "LAST", 11),
        ("def new(size=LAST):\n    return size", "new()", 10),
        ("class New:\n    size = LAST", "New.size", 10),
        ("from math import floor\nNEW = floor(LAST / 3)", "NEW", 3),
    ],
)
def test_a_new_statement_follows_what_it_reads(constants, answer, expected, mend):
    code, _ = assemble(f"{constants}\n\ndef fit(X, y, task):\n    return {answer}\n", BASE, mend)
    script = {}
    exec(code, script)
    assert script["fit"](None, None, None) == expected
