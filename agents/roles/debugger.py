"""Execute: what happens after a script has failed."""

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Plan, Reflection, Script
from dsagent.agents.models.base import Progress
from dsagent.agents.role import ModelRole
from dsagent.agents.roles.planner import functions_to_change
from dsagent.agents.roles.programmer import END_OF_CODE, SCRIPT_TOKENS, code_start
from dsagent.agents.scripts import replies, syntax
from dsagent.agents.scripts.repair import to_script


class Debugger(ModelRole):
    """Speaks twice for each failure: first on its cause, then with a new script."""

    name = "Debugger"

    def speak(self, history: History, progress: Progress) -> Reflection | Script:
        attempts, plan, best = history.all(Attempt, history.iteration), history.last(Plan), history.best
        assert best is not None
        case = history.case(plan.case)
        values = {
            "failed": attempts[-1],
            "earlier": list(zip(attempts[:-1], history.all(Reflection, history.iteration), strict=False)),
            "plan": plan,
            "case": case,
            "example": history.example(case),
        }
        if isinstance(history.subject, Attempt):
            call = self.ask(
                "reflect",
                history,
                progress,
                start="The cause is that",
                stop=("\n", "```"),
                max_tokens=60,
                **values,
            )
            return Reflection(
                iteration=history.iteration, calls=[call], text=replies.prose(call.reply.text, call.reply.cut)
            )
        working = syntax.functions(best.code)
        changed = [name for name, code in syntax.functions(attempts[-1].code).items() if working.get(name) != code]
        call = self.ask(
            "rewrite",
            history,
            progress,
            start=code_start(changed or functions_to_change(history.example(case), history), best.code),
            stop=END_OF_CODE,
            max_tokens=SCRIPT_TOKENS,
            reflection=history.last(Reflection),
            plain=attempts[-1].code,
            **values,
        )
        # Code that does not parse has no functions to replace.
        base = next((attempt.code for attempt in reversed(attempts) if attempt.status != "rejected"), best.code)
        return to_script(call, base, history.iteration, history.brief.settings.method.repairs)
