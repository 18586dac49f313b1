"""This module words each message, in parts that the terminal, Markdown and the report each draw in their own way."""

import difflib
from dataclasses import dataclass
from typing import Literal

from dsagent.agents import messages as m
from dsagent.agents.history import History
from dsagent.casebank.case import Hit
from dsagent.runtime.errors import counted, figure

Style = Literal["plain", "strong", "aside", "warning", "error", "diff", "output", "findings", "prose", "tool"]
"""Of `output` the end matters most, and of a `tool`'s the start. `findings` are shown whole, with their columns
aligned. `prose` is the words of a reply, which may be Markdown."""
_VERDICTS = {
    "approve": "approved",
    "advise": "gave advice on",
    "edit": "edited",
    "reject": "rejected",
    "stop": "stopped the run at",
}


@dataclass(frozen=True)
class Part:
    text: str
    style: Style = "plain"


def parts_of(history: History) -> list[Part]:
    match message := history.messages[-1]:
        case m.Retrieved():
            return [*map(Part, _retrieved(message, history)), Part(message.note, "warning")]
        case m.Ranking():
            return _ranking(message, history)
        case m.Plan():
            nothing = "The Planner gave no plan." * (message.move != "tune")
            return [Part(_move(message, history), "aside"), Part(message.text or nothing, "prose")]
        case m.Findings():
            return _findings(message)
        case m.Script():
            return [Part(message.remark, "prose"), *_candidates(message, history)]
        case m.Attempt():
            return _attempt(message, history)
        case m.Step():
            action = ": ".join(filter(None, (message.action, message.instruction * (message.action == "edit"))))
            return [
                Part(message.reflection, "aside"),
                Part(message.log, "prose"),
                Part(action, "strong"),
                Part(message.refusal, "warning"),
            ]
        case m.Log():
            return [Part(message.text, "prose") if message.text else Part(message.facts)]
        case m.Advice():
            return [Part(message.text, "prose") if message.text else Part("There is no advice this time.", "aside")]
        case m.Reflection():
            return [Part(message.text, "prose")]
        case m.Review():
            what = "saving the script as a case" if message.point == "retain" else f"the {message.point}"
            who = (
                "The reviewer" if message.human or any(c.by for c in message.calls) else f"The reviewer ({message.by})"
            )
            return [Part(f"{who} {_VERDICTS[message.verdict]} {what}.", "strong"), Part(message.text, "prose")]
        case m.Hint():
            return [Part(message.text, "prose")]
        case m.Control():
            return [Part(message.words)]
        case m.Continued():
            return _continued(message, history)
        case m.Waiting():
            return [Part("The run paused here to wait for a person's answer.", "warning")]
        case m.OutOfTime():
            return [Part(message.reason or "The search stopped here, so as to finish within --max-seconds.", "warning")]
        case m.Withdrawn():
            return [Part(f"Script {message.attempt} failed on new rows.", "error"), Part(message.error, "output")]
        case m.Blend() if not message.weights:
            return [Part("No ensemble beats the best single script.")]
        case m.Blend():
            attempts = history.all(m.Attempt)
            shares = ", ".join(
                f"{name_of(attempts[n], history)} ({weight:.0%})" for n, weight in message.weights.items()
            )
            rounding = " It rounds to the values that the target takes." * bool(message.levels)
            return [Part(f"An ensemble scored {figure(message.score or 0)}. It averages {shares}.{rounding}")]
        case m.Finished():
            return [Part(note, "warning") for note in message.notes]
    # A new role's message is shown without a change here, if it has a text.
    return [Part(getattr(message, "text", ""))]


def name_of(attempt: m.Attempt, history: History) -> str:
    names = {"constant": "the baseline", "replay": about(attempt, history), "agents": f"script {attempt.number}"}
    if attempt.origin == "user":
        return "your script"
    if attempt.origin == "replay" and attempt.parents:
        # A step's title is an instruction, which does not read as a name.
        return f"script {attempt.number}"
    if attempt.origin in names:
        return names[attempt.origin]
    return f"the tuned {history.case_title(attempt.case) or f'script {attempt.parents[0]}'}"


def _continued(message: m.Continued, history: History) -> list[Part]:
    scripts, best = counted(len(history.all(m.Attempt)), "script"), history.leaders[-1]
    kept = f"This run keeps the folds of {message.run}, and its {scripts} with their scores."
    rows = "test rows have" if history.brief.task.labelled_test_rows else "holdout has"
    scored = f"The {rows} been scored {times(message.scorings)} so far. No agent is told a score from there."
    return [
        Part(f"{kept} The best is {name_of(best, history)}, at {figure(best.score or 0)}."),
        Part(scored * bool(message.scorings)),
    ]


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _retrieved(message: m.Retrieved, history: History) -> list[str]:
    def listed(heading: str, hits: list[Hit]) -> str:
        return "\n".join([heading, *(f"- {_found(hit, history)}" for hit in hits)]) * bool(hits)

    if history.brief.adaptation:
        examples = listed("The Adapter gets these cases:", message.cases) or "The Adapter gets no case."
        first = [f"The first case to run unchanged is {_found(hit, history)}." for hit in message.replays[:1]]
        if message.has_fallback:
            first = [f"{first[0]} It is the cheapest, and {_found(message.replays[1], history)} comes next."]
        return first + [examples] * bool(history.brief.model or message.cases)
    if message.source == "Stepper":
        tried = listed(f"These steps will be tried on {name_of(history.leaders[-1], history)}:", message.replays)
        return [tried or "There is no time to try a step."]
    return [
        listed("These cases will be replayed (run unchanged):", message.replays),
        listed("These cases are the closest to your task:", message.cases),
    ]


def _found(hit: Hit, history: History) -> str:
    why = f" (similarity {hit.similarity:.2f})" * bool(hit.similarity)
    return history.case_title(hit.case.id) + (" (your choice)" if hit.case.id in history.brief.settings.case else why)


def _ranking(message: m.Ranking, history: History) -> list[Part]:
    retrieved, lines = [hit.case.id for hit in history.last(m.Retrieved).cases], []
    for place, name in enumerate(message.order):
        moved = retrieved.index(name) - place
        move = f" ({'up' if moved > 0 else 'down'} {abs(moved)})" * bool(moved)
        lines.append(f"{place + 1}. {history.case_title(name)}{move}")
    differs = any(call.paid for call in message.calls) and not message.human and message.proposed != message.order
    places = ", ".join(str(message.order.index(name) + 1) for name in message.proposed)
    own = f"Before similarity and past results counted, the Ranker's own order of these was {places}."
    own = own if message.proposed else "The Ranker gave no usable order, so similarity and past results decide."
    nothing = "No case is left to rank." * history.brief.settings.uses_cases
    return [Part(message.reasons, "prose"), Part("\n".join(lines) or nothing), Part(own * differs, "aside")]


def _move(plan: m.Plan, history: History) -> str:
    if plan.move == "look":
        return "The Planner asks the Analyst to look at the data."
    attempts = history.all(m.Attempt)
    parents = " and ".join(_numbered(attempts[number], history) for number in plan.parents)
    verb = {"draft": "starts a new script", "change": "changes", "merge": "merges", "tune": "tunes"}[plan.move]
    case = f'the case "{history.case_title(plan.case)}"' if plan.case else "no case"
    return f"This plan {f'{verb} {parents}'.strip()}, and draws on {case}."


def _findings(findings: m.Findings) -> list[Part]:
    if not findings.code:
        return [Part(f"The Analyst did not look at the data. {findings.error}", "error")]
    said = "printed this:" if findings.text else "printed nothing."
    plots = f"It drew {counted(len(findings.figures), 'plot')}, in the run's folder: {', '.join(findings.figures)}"
    return [
        Part(f"On {counted(findings.rows, 'training row')}, its code {said}", "aside"),
        Part(findings.text, "findings"),
        Part(plots * bool(findings.figures), "aside"),
        Part("The code failed before its end." * bool(findings.error), "error"),
        Part(findings.error, "output"),
    ]


def _candidates(script: m.Script, history: History) -> list[Part]:
    """Each candidate after the first is compared with the one before it, as it was written."""
    parts, before, drafts = [], _start_of(script, history), script.drafts
    for place, draft in enumerate(drafts, 1):
        if script.variants:
            title = f"Candidate {place} of {len(drafts)}" + f": {history.case_title(draft.name)}" * bool(draft.name)
            parts.append(Part(title, "strong"))
        if draft.fault:
            parts.append(Part("Its code cannot be used." if script.variants else "The reply held no usable script."))
        else:
            # In a deployment, a candidate that wraps the replay changes no code.
            before = "" if history.brief.adaptation and draft.own else before
            changes = diff(before, draft.written) * (script.changed is not False)
            parts.append(Part(changes, "diff") if changes else Part("The script is unchanged."))
            before = draft.written
        parts.append(Part(f"dsagent repaired the script: {'; '.join(draft.repairs)}" * bool(draft.repairs), "aside"))
    return parts


def _start_of(script: m.Script, history: History) -> str:
    """Returns the code that a reply's first candidate changes."""
    earlier = History(history.messages[:-1])
    if history.brief.adaptation:
        return next((history.example(hit.case) for hit in history.last(m.Retrieved).cases), "")
    if history.all(m.Step):
        return earlier.last_edit
    if tried := [attempt for attempt in history.all(m.Attempt, script.iteration) if attempt.origin == "agents"]:
        # The Debugger mends the first candidate of the reply that failed.
        return (earlier.batch or tried[-1:])[0].written
    parents = history.plan.parents
    return history.all(m.Attempt)[parents[0]].written if parents else ""


def diff(before: str, after: str) -> str:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=2))[3:]
    return "\n".join(" ..." if line.startswith("@@") else line for line in lines)


def about(attempt: m.Attempt, history: History) -> str:
    """Says in a few words what a script is, if anything is known of it."""
    match attempt.origin:
        case "constant":
            return "the baseline"
        case "user":
            return f"your {attempt.name}"
        case "replay":
            return history.case_title(attempt.case) + "".join(f", on script {number}" for number in attempt.parents)
        case "tuned":
            return f"script {attempt.parents[0]} after {counted(attempt.trials, 'trial')} of other settings"
    # In a deployment, a candidate that is a case has the case's id for its name.
    return history.case_title(attempt.name)


def _numbered(attempt: m.Attempt, history: History, word: str = "script") -> str:
    """The agents know scripts by their numbers."""
    what = about(attempt, history)
    return f"{word} {attempt.number}" + f" ({what})" * bool(what)


def _attempt(attempt: m.Attempt, history: History) -> list[Part]:
    subject = _numbered(attempt, history, "Script") if attempt.number else "The baseline, which predicts a constant,"
    if history.brief.stage != "development" and not (attempt.origin == "agents" and history.best_of("replay")):
        # Elsewhere, only the Adapter's candidates have a rival.
        attempt = attempt.model_copy(update={"gain": None})
    spent = "It ran for" if attempt.was_run else "Checking it took"
    took = f" {spent} {attempt.seconds:.1f} s." * (attempt.seconds >= 0.05)
    if history.brief.settings.has_limits and attempt.model_mb:
        took += f" Its model takes {attempt.predict_ms:.0f} ms to predict 1,000 rows, and is {attempt.model_mb:.3g} MB."
    style: Style = "strong" if attempt.is_gain else "plain"
    if attempt.score is None:
        style = "aside" if attempt.status in ("skipped", "outrun") else "error"
    is_short = "\n" not in attempt.error
    return [Part(f"{subject} {attempt.verdict}.{took}", style), Part(attempt.error, "aside" if is_short else "output")]
