"""The Logger ends each iteration with feedback for the next."""

import difflib

from dsagent.agents import answers
from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Log, Plan
from dsagent.agents.models.base import Progress
from dsagent.agents.role import ModelRole


class Logger(ModelRole):
    """Says in words what the iteration tried and how that went."""

    name = "Logger"

    def speak(self, history: History, progress: Progress) -> Log:
        attempts = history.all(Attempt, history.iteration)
        if not attempts:
            why = (
                f"The reviewer rejected the {history.reviews[-1].point}"
                if history.reviews
                else "The Planner had no new plan"
            )
            return Log(iteration=history.iteration, facts=f"{why}, so nothing was run.", text="")
        last = attempts[-1]
        before = [attempt for attempt in history.leaders if attempt is not last][-1]
        facts = f"The script {last.verdict}."
        if last.status == "withdrawn":
            facts = f"The script ran. {last.error}"
        elif last.score is None:
            facts = f"No script worked in {len(attempts)} tries: {attempts[0].error.splitlines()[-1][:200]}"
        change = difflib.unified_diff(before.code.splitlines(), last.code.splitlines(), lineterm="", n=2)
        call = self.ask(
            "logger",
            history,
            progress,
            start=f"{_outcome(last)} when we",
            outcome=_outcome(last),
            stop=("\n",),
            max_tokens=60,
            plan=history.last(Plan),
            attempts=attempts,
            before=before,
            change="\n".join(list(change)[2:]),
        )
        text = answers.prose(call.reply.text, call.reply.cut)
        return Log(iteration=history.iteration, calls=[call], facts=facts, text=text)


def _outcome(attempt: Attempt) -> str:
    if attempt.score is None:
        return "The script failed"
    if attempt.excess > 1:
        return "The model was over the limits"
    if attempt.best and (attempt.gain or 0) < 0:
        return "The model came within the limits"
    return "The score " + ("got better" if attempt.improved else "got worse" if attempt.gain else "stayed the same")
