"""Records what a run has paid for. A reply is on disk before it is used, so no crash makes it cost twice."""

import json
import math
import os
import threading
from pathlib import Path
from typing import Any

from dsagent.agents.messages import Call
from dsagent.agents.models.base import Request
from dsagent.runtime.journal import drop_torn_line, read_records

REPLY_BYTES = 2**18
"""This leaves room for a reply of some 60,000 tokens."""


class Ledger:
    def __init__(self, ceiling: float | None = None) -> None:
        self.ceiling = ceiling
        self._path: Path | None = None
        self._entries: list[dict[str, Any]] = []
        self._end = 0
        """The file's records end here. Blanks may follow, which a reader takes for a torn line."""
        self._lock = threading.Lock()

    def open(self, path: Path) -> None:
        """Takes up what the file holds, and writes to it from now on."""
        if path.exists():
            drop_torn_line(path)
            self._entries, self._end = read_records(path), path.stat().st_size
        self._path = path

    def close(self) -> None:
        """Deletes the file once the run has finished, when the transcript holds every call."""
        with self._lock:
            path, self._path = self._path, None
        if path:
            path.unlink(missing_ok=True)

    @property
    def left(self) -> float:
        return math.inf if self.ceiling is None else self.ceiling - sum(entry["cost"] for entry in self._entries)

    def charge(self, dollars: float) -> None:
        """Books the most that a request could cost, in case its reply is lost. A negative sum takes that back."""
        if dollars:
            self._add({"cost": dollars})

    def make_room(self, request: Request) -> None:
        """Takes the disk space for a call beforehand, so that a full disk stops the run before it pays."""
        with self._lock:
            self._write(b" " * (len(json.dumps(request.model_dump())) + REPLY_BYTES))

    def keep(self, turn: int, question: str, call: Call) -> None:
        entry = {"turn": turn, "question": question, "call": call.model_dump(mode="json")}
        self._add(entry | {"cost": call.reply.cost or 0.0})

    def calls(self, turn: int, question: str | None = None) -> list[Call]:
        """Returns the calls of one turn of the conversation: all of them, or those that answer this question."""
        own = [entry for entry in self._entries if entry.get("turn") == turn]
        return [Call.model_validate(entry["call"]) for entry in own if question in (None, entry["question"])]

    def misread(self, model: str) -> list[Request]:
        """Lists the prompts of which this model has read only a part."""
        calls = [entry["call"] for entry in self._entries if "call" in entry and entry["call"]["model"] == model]
        return [Request.model_validate(call["request"]) for call in calls if call["reply"].get("misread")]

    def _add(self, entry: dict[str, Any]) -> None:
        with self._lock:
            self._entries.append(entry)
            self._end += self._write(json.dumps(entry).encode() + b"\n")

    def _write(self, content: bytes) -> int:
        """Writes over whatever follows the last record, and returns the number of bytes."""
        if not self._path:
            return 0
        with self._path.open("r+b" if self._path.exists() else "wb") as file:
            file.seek(self._end)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return len(content)
