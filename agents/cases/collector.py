"""Makes cases from the user's write-ups, scripts and notebooks. No script is run."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from dsagent.agents.cases import summariser
from dsagent.agents.cases.examples import Example, columns_named, parse_script
from dsagent.agents.models.base import LanguageModel, Progress
from dsagent.casebank.bank import CaseBank
from dsagent.casebank.case import Case
from dsagent.casebank.documents import Document, as_line, read_document
from dsagent.runtime.errors import DsagentError, InputError
from dsagent.tasks.summary import KINDS

Verdict = Literal["added", "updated", "known"]


@dataclass(frozen=True)
class Labels:
    """Holds what the user says about the files. What the user leaves out comes from each file."""

    kinds: tuple[str, ...] = ()
    title: str | None = None
    source: str | None = None
    author: str | None = None
    prior: float | None = None

    @property
    def given(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value not in (None, (), "")}


class Collector:
    def __init__(
        self, bank: CaseBank, labels: Labels, user: str, load_model: Callable[[], LanguageModel | None]
    ) -> None:
        """The model is loaded when the first script needs it. `user` is the author, unless the labels name one."""
        self._bank, self._labels, self._user, self._load_model = bank, labels, user, load_model
        self._known = {case.id: case for case in bank.cases()}
        self._model: LanguageModel | DsagentError | None = None

    def add(self, path: Path, progress: Progress) -> tuple[Case, Verdict]:
        """Adds the file as an insight. Its id comes from the content, so adding it again costs no summary."""
        document = read_document(path)
        name = _id_of(document.text)
        if earlier := self._known.get(name):
            return self._store(earlier)
        text, credit = self._summary(path, document, progress) if document.is_script else (document.text, "")
        return self._store(self._case(name, path, document, text=text, credit=credit, banks=("insight",)))

    def add_solution(self, path: Path, example: Example) -> tuple[Case, Verdict]:
        """Adds the script unchanged to both banks. Where it cannot be replayed, the agents can still learn from it."""
        document = read_document(path)
        tree = parse_script(path, document)
        name = _id_of(f"{example.description}\n{document.text}")
        case = self._known.get(name) or self._case(
            name,
            path,
            document,
            text=example.description,
            task=example.description,
            banks=("insight", "solution"),
            columns=columns_named(tree, example.columns),
            metric=example.metric,
        )
        code = dict.fromkeys(example.kinds, document.text)
        return self._store(case.model_copy(update={"kinds": example.kinds, "code": code}))

    def _case(self, name: str, path: Path, document: Document, **values: Any) -> Case:
        return Case(
            id=name,
            title=document.title,
            origin="added",
            author=self._user,
            source=document.source or as_line(path.name),
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            **{"kinds": tuple(KINDS), **values},
        )

    def _store(self, case: Case) -> tuple[Case, Verdict]:
        earlier, case = self._known.get(case.id), case.model_copy(update=self._labels.given)
        if case == earlier:
            return case, "known"
        self._bank.put(case)
        self._known[case.id] = case
        return case, "updated" if earlier else "added"

    def _summary(self, path: Path, document: Document, progress: Progress) -> tuple[str, str]:
        if self._model is None:
            try:
                self._model = self._load_model() or InputError("Name one with --model, or store it with --solution.")
            except DsagentError as error:
                self._model = error
        if isinstance(model := self._model, DsagentError):
            raise InputError(f"{path} needs a model to summarise it. {model}")
        try:
            text = summariser.summarise(document.text, model, progress)
        except DsagentError as error:
            kind = InputError if isinstance(error, InputError) else DsagentError
            raise kind(f"{path} was not summarised. {error}") from None
        return text, f"model-written summary ({model.name})"


def _id_of(content: str) -> str:
    """Line ends do not count, so the same file from another system is the same case."""
    lines = filter(None, map(str.rstrip, content.splitlines()))
    return "added-" + hashlib.sha256("\n".join(lines).encode()).hexdigest()[:10]
