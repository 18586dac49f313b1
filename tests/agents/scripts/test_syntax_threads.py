import ast
import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dsagent.agents.scripts import syntax

SCRIPT = "x = ['a', 1]\n" * 400


def test_scripts_can_be_read_by_several_threads_at_once():
    def read(depth):
        return read(depth - 1) if depth else syntax.named_strings(SCRIPT, ["a", "b"])

    def let_others_run(phase, info):
        time.sleep(0.0002)

    # A collection in the middle of parsing is what lets another thread in.
    gc.callbacks.append(let_others_run)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(read, range(12))) == [["a"]] * 12
    finally:
        gc.callbacks.remove(let_others_run)


def test_a_script_can_be_read_while_a_library_parses_something():
    def read_a_header_as_numpy_does(phase, info):
        ast.literal_eval("{'shape': (3,)}")

    gc.callbacks.append(read_a_header_as_numpy_does)
    try:
        assert len(syntax.parse(SCRIPT * 50).body) == 20_000
    finally:
        gc.callbacks.remove(read_a_header_as_numpy_does)


def test_garbage_is_collected_again_after_a_script_that_does_not_parse():
    with pytest.raises(SyntaxError):
        syntax.parse("def")
    assert gc.isenabled()
