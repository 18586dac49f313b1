"""The Planner is the paper's reuse step."""

import re

from dsagent.agents import answers
from dsagent.agents.history import History
from dsagent.agents.messages import Plan, Ranking
from dsagent.agents.models.base import Progress
from dsagent.agents.role import ModelRole
from dsagent.agents.scripts import syntax

CASES_TRIED = 2


class Planner(ModelRole):
    """Turns the top case into a plan for one change."""

    name = "Planner"

    def speak(self, history: History, progress: Progress) -> Plan:
        in_vain = {_words(experiment.plan.text) for experiment in history.experiments if not experiment.improved}
        order: list[str | None] = [*history.last(Ranking).order[:CASES_TRIED]]
        calls = []
        for case_id in order or [None]:
            case = history.case(case_id)
            example = history.example(case)
            functions = functions_to_change(example, history)
            start = f"In `{functions[0]}`, we will" if functions else "We will"
            if not example and history.best and is_guess(history.best.code):
                start = "In `make_model`, we will replace the guess with"
            call = self.ask(
                "planner",
                history,
                progress,
                start=start,
                stop=("\n", "```"),
                max_tokens=70,
                case=case,
                example=example,
                plain=f"{case.title}. {case.text}" if case else "",
            )
            calls.append(call)
            text = answers.prose(call.reply.text, call.reply.cut)
            if usable := bool(text) and _words(text) not in in_vain:
                break
        return Plan(iteration=history.iteration, calls=calls, case=case_id, text=text, usable=usable)


def functions_to_change(example: str, history: History) -> list[str]:
    """Names the functions in which the case differs from the best script. A small model's reply starts at the first.

    It names none if the case brings functions that the script lacks, because then the whole script must be written.
    """
    current, offered = syntax.functions(history.best.code) if history.best else {}, syntax.functions(example)
    return [] if offered.keys() - current.keys() else [name for name, code in offered.items() if current[name] != code]


def is_guess(code: str) -> bool:
    """Whether the script's `make_model` ignores the data."""
    return bool(re.search(r"\b(Dummy\w+|RandomGuess)\(", syntax.functions(code).get("make_model", "")))


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
