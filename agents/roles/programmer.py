"""Execute: the first script of an iteration."""

from dsagent.agents.history import History
from dsagent.agents.messages import Plan, Script
from dsagent.agents.models.base import Progress
from dsagent.agents.role import ModelRole
from dsagent.agents.roles.planner import functions_to_change, is_guess
from dsagent.agents.scripts import syntax
from dsagent.agents.scripts.repair import to_script

SCRIPT_TOKENS = 700
END_OF_CODE = ("\n```",)


class Programmer(ModelRole):
    """Carries the plan out on the best script so far."""

    name = "Programmer"

    def speak(self, history: History, progress: Progress) -> Script:
        plan, best = history.last(Plan), history.best
        assert best is not None
        case = history.case(plan.case)
        example = history.example(case)
        functions = functions_to_change(example, history) if example else functions_meant(plan.text, best.code)
        call = self.ask(
            "programmer",
            history,
            progress,
            start=code_start(functions, best.code) if example else own_start(functions, best.code),
            stop=END_OF_CODE,
            max_tokens=SCRIPT_TOKENS,
            plan=plan,
            case=case,
            example=example,
            functions=functions,
            plain=example,
        )
        return to_script(call, best.code, history.iteration, history.brief.settings.method.repairs)


def functions_meant(plan: str, code: str) -> list[str]:
    """With no example to carry over, a small model is asked for one function. A whole script of its own rarely runs."""
    functions, likely = syntax.functions(code), ["make_model", "learn"]
    # No feature can help a guess.
    if "feature" in plan.lower() and not is_guess(code):
        likely.insert(0, "add_features")
    return [name for name in likely if name in functions][:1]


def code_start(functions: list[str], working: str) -> str:
    """Up to the body of the first function, whose callers fix its parameters."""
    lines = syntax.functions(working).get(functions[0], "").splitlines() if functions else []
    return "```python\n" + next((line for line in lines if line.startswith("def ")), "")


def own_start(functions: list[str], working: str) -> str:
    """For code with no example. Given a body to fill, a small model reads settings from `task` that are not there."""
    if functions != ["make_model"]:
        return code_start(functions, working)
    return "```python\nfrom skrub import tabular_pipeline\n\n\ndef make_model(task):\n    return"
