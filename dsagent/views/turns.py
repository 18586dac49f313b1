"""This module makes a turn of each message: who spoke, under which heading, and what was asked and answered."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from dsagent.agents import messages as m
from dsagent.agents.history import History
from dsagent.agents.models.base import Inner
from dsagent.views.wording import Part, parts_of


@dataclass(frozen=True)
class Turn:
    message: m.AnyMessage
    parts: list[Part]
    chapter: str
    """The turn stands under this heading."""

    @property
    def role(self) -> str:
        if self.message.human and isinstance(self.message, m.Control | m.OutOfTime):
            return "User"
        return {"advice": "Adviser", "hint": "Hint"}.get(self.message.type, self.message.source)

    @property
    def names(self) -> list[str]:
        """These are the own names of the people, agents and teams that spoke in the role."""
        source = [self.message.source] * (self.message.source != self.role)
        return list(dict.fromkeys(filter(None, (*source, *(call.by for call in self._calls)))))

    @property
    def is_human(self) -> bool:
        return self.message.human or isinstance(self.message, m.Hint)

    @property
    def speaker(self) -> str:
        who = ", ".join(self.names + ["human"] * self.is_human)
        return self.role + f" ({who})" * bool(who)

    @property
    def known_as(self) -> set[str]:
        """`show --agent` finds the turn by any of these."""
        members = (step.source for call in self._calls for step in call.reply.inner)
        return {name.casefold() for name in (self.role, *self.names, *members, *["human"] * self.is_human)}

    @property
    def inner(self) -> list[Part]:
        """This is what the user's agent or team did on the way to its reply."""
        steps = ((step, call.reply.text) for call in self._calls for step in call.reply.inner)
        return [part for step, reply in steps for part in _inner(step, reply) if part.text]

    @property
    def _calls(self) -> list[m.Call]:
        return [call for own in self.message.calls for call in (own.draft, own) if call and call.model != m.NO_MODEL]

    @property
    def iteration(self) -> int | None:
        """The turns that make the final model belong to no iteration."""
        return None if isinstance(self.message, m.Blend | m.Finished) else self.message.iteration

    @property
    def exchanges(self) -> list[tuple[str, str]]:
        """Each prompt that a model or a person answered, and each reply, comes as a title and the exact text."""
        texts = []
        for call in self._calls:
            asked, replied = f"Prompt to {call.by or call.model}", "Reply"
            if not call.human:
                asked += f" ({call.reply.prompt_tokens:,} tokens)"
                replied += f" ({call.reply.completion_tokens:,} tokens, {call.seconds:.0f} s)"
            texts += [("System message", call.request.system), (asked, call.request.user), (replied, call.reply.text)]
        return texts


def turns(history: History) -> list[Turn]:
    return [last_turn(History(history.messages[: end + 1])) for end in range(len(history.messages))]


def last_turn(history: History) -> Turn:
    message = history.messages[-1]
    stop = Part(message.stop_reason and f"The search stops here. {message.stop_reason}", "warning")
    parts = [part for part in (*parts_of(history), *_new_notes(history), stop) if part.text]
    return Turn(message, parts, _chapter(history))


def chapters(turns: Iterable[Turn]) -> list[tuple[str, list[Turn]]]:
    """The turns that say something are grouped under their headings."""
    return [(title, list(own)) for title, own in groupby((t for t in turns if t.parts), key=lambda t: t.chapter)]


def _inner(step: Inner, reply: str) -> list[Part]:
    if step.kind == "tool":
        called = f"{step.source} called the tool {step.tool}" + ", which failed" * step.failed
        exchange = f"{step.tool}({step.arguments})\n{step.text}"
        return [Part(f"{called}:", "warning" if step.failed else "aside"), Part(exchange, "tool")]
    if step.kind == "message" and step.text.strip() == reply.strip():
        return [Part(f"{step.source} gave the reply.", "aside")]
    return [
        Part(f"{step.source} {'thought' if step.kind == 'thought' else 'said'}:", "aside"),
        Part(step.text, "prose"),
    ]


def _new_notes(history: History) -> list[Part]:
    """A note from a model's client is shown only the first time that it comes."""
    *earlier, last = history.messages
    new = (note for note in dict.fromkeys(_notes(last)) if not any(note in _notes(message) for message in earlier))
    return [Part(note, "warning") for note in new]


def _notes(message: m.AnyMessage) -> list[str]:
    return [note for call in message.calls for paid in call.paid for note in paid.reply.notes]


def _chapter(history: History) -> str:
    brief = history.brief
    if brief.stage != "development":
        return "Adapting a case" if brief.adaptation else "Training again"
    if isinstance(history.messages[-1], m.Blend | m.Finished):
        return "The final model"
    if (joins := history.all(m.Continued)) and joins[-1].iteration == history.iteration:
        return f"Going on from {joins[-1].run}"
    if not history.iteration:
        return "A look at the data" if history.all(m.Findings) else "Baseline and replays"
    return f"Iteration {history.iteration} of {brief.last_iteration}"
