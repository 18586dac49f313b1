"""What each message says, in parts that the terminal, Markdown and the page each draw in their own way."""

import difflib
from dataclasses import dataclass
from typing import Literal

from dsagent.agents import messages as m
from dsagent.agents.history import History

Style = Literal["plain", "strong", "aside", "warning", "error", "diff", "output"]


@dataclass(frozen=True)
class Part:
    text: str
    style: Style = "plain"


@dataclass(frozen=True)
class Turn:
    message: m.AnyMessage
    parts: list[Part]
    chapter: str
    """The heading that it stands under."""

    @property
    def speaker(self) -> str:
        return self.message.source + " (human)" * self.message.human

    @property
    def calls(self) -> list[m.Call]:
        """Each prompt that a model or a person answered."""
        return [c for call in self.message.calls for c in (call.draft, call) if c and c.model != m.NO_MODEL]


def turns(history: History) -> list[Turn]:
    return [last_turn(History(history.messages[: end + 1])) for end in range(len(history.messages))]


def last_turn(history: History) -> Turn:
    return Turn(
        history.messages[-1],
        [part for part in (*_parts(history), *_new_notes(history)) if part.text],
        _chapter(history),
    )


def _new_notes(history: History) -> list[Part]:
    """What the models' clients have to say, once each."""
    *earlier, last = (
        [note for call in message.calls for paid in call.paid for note in paid.reply.notes]
        for message in history.messages
    )
    return [Part(note, "warning") for note in dict.fromkeys(last) if not any(note in notes for notes in earlier)]


def _chapter(history: History) -> str:
    brief = history.brief
    if brief.stage != "development":
        return "One pass" if brief.adaptation else "Refit"
    if isinstance(history.messages[-1], m.Blend | m.Finished):
        return "Ending"
    return f"Iteration {history.iteration} of {brief.settings.iterations}" if history.iteration else "Replay"


def _parts(history: History) -> list[Part]:
    match message := history.messages[-1]:
        case m.Retrieved():
            return [*map(Part, _retrieved(message, history)), Part(message.note, "warning")]
        case m.Ranking():
            return _ranking(message, history)
        case m.Plan():
            return [Part(f"From {message.case or 'no case'}:", "aside"), Part(message.text or "(no plan)")]
        case m.Script():
            return [
                _change(message, history),
                Part(f"Repaired: {'; '.join(message.repairs)}" * bool(message.repairs), "aside"),
            ]
        case m.Attempt():
            return _attempt(message, history)
        case m.Reflection() | m.Retained():
            return [Part(message.text)]
        case m.Step():
            action = ": ".join(filter(None, (message.action, message.instruction * (message.action == "edit"))))
            return [
                Part(message.reflection, "aside"),
                Part(message.log),
                Part(action, "strong"),
                Part(message.refusal, "warning"),
            ]
        case m.Log():
            return [Part(message.text or message.facts)]
        case m.Review():
            did = {
                "approve": "Approved",
                "advise": "Gave advice on",
                "reject": "Rejected",
                "stop": "Stopped the run at",
            }
            what = "retaining the script" if message.point == "retain" else f"the {message.point}"
            by = "" if message.human else f" ({message.by})"
            return [Part(f"{did[message.verdict]} {what}{by}.", "strong"), Part(message.text)]
        case m.Waiting():
            return [Part("Paused here, for a person's answer.", "warning")]
        case m.OutOfTime():
            return [Part(message.reason or "Stopped here, to finish within --max-seconds.", "warning")]
        case m.Withdrawn():
            return [Part(f"Script {message.attempt} failed on new rows.", "error"), Part(message.error, "output")]
        case m.Blend():
            attempts = history.all(m.Attempt)
            shares = ", ".join(
                f"{weight:.0%} {name_of(attempts[number])}" for number, weight in message.weights.items()
            )
            return [Part(f"{shares} scored {message.score:.5g}" if shares else "No blend beats the best script.")]
        case m.Finished():
            return [Part(note, "warning") for note in message.notes]
    return []


def name_of(attempt: m.Attempt) -> str:
    names = {"constant": "the constant guess", "replay": str(attempt.case), "agents": f"script {attempt.number}"}
    return names[attempt.origin]


def _retrieved(message: m.Retrieved, history: History) -> list[str]:
    cases = ", ".join(hit.case.id + f" ({hit.similarity:.2f})" * bool(hit.similarity) for hit in message.cases)
    replays = [hit.case.id for hit in message.replays]
    if history.brief.adaptation:
        lines = [f"For the Adapter: {cases or 'no case'}"] * bool(history.brief.model)
        return lines + [f"To fall back on: {name}" for name in replays[:1]]
    return [f"To replay: {', '.join(replays)}"] * bool(replays) + [f"Nearest cases: {cases}"] * bool(cases)


def _ranking(message: m.Ranking, history: History) -> list[Part]:
    retrieved, lines = [hit.case.id for hit in history.last(m.Retrieved).cases], []
    for place, name in enumerate(message.order):
        moved = retrieved.index(name) - place
        lines.append(f"{place + 1}. {name}" + f" ({'up' if moved > 0 else 'down'} {abs(moved)})" * bool(moved))
    differs = any(call.paid for call in message.calls) and not message.human and message.proposed != message.order
    own = f"The model's own order: {' > '.join(message.proposed) or 'none that could be used'}"
    nothing = "No case is left to rank." * history.brief.settings.uses_cases
    return [Part("\n".join(lines) or nothing), Part(own * differs, "aside")]


def _change(script: m.Script, history: History) -> Part:
    earlier = history.all(m.Attempt, script.iteration)
    if history.best is None or script.fault:
        return Part("Wrote no usable script.")
    before = (earlier[-1] if earlier else history.best).code
    if history.all(m.Step):
        before = History(history.messages[:-1]).last_edit
    if history.brief.adaptation:
        before = next((history.example(hit.case) for hit in history.last(m.Retrieved).cases), "")
    lines = list(difflib.unified_diff(before.splitlines(), script.code.splitlines(), lineterm="", n=2))[3:]
    shown = [" ..." if line.startswith("@@") else line for line in lines]
    return Part("\n".join(shown), "diff") if shown and script.changed is not False else Part("Changed nothing.")


def _attempt(attempt: m.Attempt, history: History) -> list[Part]:
    subject = {"constant": "The constant guess", "replay": attempt.case, "agents": "The script"}[attempt.origin]
    if history.brief.stage != "development":
        # Only development compares scripts.
        attempt = attempt.model_copy(update={"gain": None})
    has_size = history.brief.settings.has_limits and attempt.model_mb
    size = f"; {attempt.predict_ms:.0f} ms for 1,000 rows, {attempt.model_mb:.2g} MB" if has_size else ""
    took = f" ({attempt.seconds:.1f} s{size})" if attempt.seconds >= 0.05 else ""
    style: Style = "strong" if attempt.improved else "plain"
    if attempt.score is None:
        style = "aside" if attempt.status == "skipped" else "error"
    is_short = "\n" not in attempt.error
    return [Part(f"{subject} {attempt.verdict}{took}", style), Part(attempt.error, "aside" if is_short else "output")]
