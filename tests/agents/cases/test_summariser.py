import re

import pytest

from dsagent.agents.cases.summariser import summarise
from dsagent.agents.models.base import PromptTooLong, Reply
from dsagent.runtime.errors import DsagentError

CODE = "".join(f"feature_{n} = {n}\n" for n in range(1000))


class Narrow:
    """Reads only so many characters, and either refuses a longer prompt or drops the rest in silence."""

    name, small = "narrow", False

    def __init__(self, context, refuses):
        self.context, self.refuses, self.read = context, refuses, []

    def complete(self, request, progress):
        is_cut = len(request.user) > self.context
        if is_cut and self.refuses:
            raise PromptTooLong("too long")
        self.read += [] if is_cut else re.findall(r"feature_\d+ = \d+", request.user)
        return Reply(text="Cut." if is_cut else "Whole.", prompt_tokens=1, completion_tokens=1, misread=is_cut)


@pytest.mark.parametrize("refuses", [False, True])
def test_a_part_that_was_not_read_whole_is_shortened_and_asked_again(refuses):
    model = Narrow(4000, refuses)
    assert set(summarise(CODE, model, print).split()) == {"Whole."}
    assert model.read == CODE.splitlines()


def test_a_context_that_fits_no_part_is_named():
    with pytest.raises(DsagentError, match="does not fit the context of narrow"):
        summarise(CODE, Narrow(100, refuses=False), print)
