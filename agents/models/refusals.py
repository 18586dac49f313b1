"""Reads an endpoint's error, in whatever shape it comes, and says what it is about."""

import re
from dataclasses import dataclass
from typing import Any

_CONTEXT = re.compile(
    r"context[ _-]?(length|size|window|limit)|exceed_context|maximum context|max_model_len|prompt is too long"
    r"|(input|prompt|request)\b.{0,40}\b(too (long|large)|exceeds? the max)|too many (input |prompt )?tokens",
    re.IGNORECASE,
)
_SYSTEM = re.compile(r"\bsystem\b.{0,40}\b(role|message|prompt)|\brole\b.{0,60}\bsystem\b|must alternate", re.I)
_SPENT = re.compile(r"insufficient[ _](quota|credit|balance|funds)|billing_hard_limit", re.IGNORECASE)
_KEY = re.compile(r"api[ _-]?key", re.IGNORECASE)
_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_PASSING = (408, 409, 425, 429)


@dataclass(frozen=True)
class Refusal:
    status: int
    words: str
    details: str = ""
    """This holds the error's code, type and parameter."""
    delay: float = 0.0
    """The body asks us to wait this many seconds. Gemini sends no header for them."""

    @classmethod
    def of(cls, status: int, body: Any, text: str) -> "Refusal":
        """Inside HTTP 200 the error's own code counts, and without one it is taken for a fault of the server's."""
        error = body
        while isinstance(error, list | dict) and (inner := _inner(error)):
            error = inner
        fields = error if isinstance(error, dict) else {"message": error if isinstance(error, str) else text}
        words = str(fields.get("message") or fields.get("msg") or text)
        # A gateway puts the words of the provider behind it here.
        if isinstance(more := fields.get("metadata"), dict):
            words += "".join(f": {more[key]}" for key in ("raw", "reasons") if more.get(key))
        details = " ".join(str(fields.get(key) or "") for key in ("code", "type", "param", "status", "loc"))
        if status < 400:
            stated = re.search(r"\b[45]\d\d\b", details)
            status = int(stated[0]) if stated else 401 if "key" in details else 400 if "invalid" in details else 500
        delay = _DELAY.search(text)
        return cls(status, words, details, float(delay[1]) if delay else 0.0)

    def names(self, parameter: str) -> bool:
        return parameter in f"{self.words} {self.details}"

    @property
    def is_of_key(self) -> bool:
        """Gemini answers a wrong key with 400."""
        return self.status == 401 or (self.status == 400 and bool(_KEY.search(self.words)))

    @property
    def is_final(self) -> bool:
        """Whether it is about the key, the account or a content filter, so that no other request would pass."""
        is_spent = bool(_SPENT.search(f"{self.words} {self.details}"))
        return self.is_of_key or self.status in (402, 403) or is_spent or self.names("content_filter")

    @property
    def is_of_size(self) -> bool:
        """A 429 is about the pace, unless this one request exceeds the allowance for a whole minute."""
        if self.status == 429:
            return "request too large" in self.words.lower()
        return self.status == 413 or bool(_CONTEXT.search(f"{self.words} {self.details}"))

    @property
    def is_of_system_role(self) -> bool:
        return bool(_SYSTEM.search(self.words))

    @property
    def may_pass(self) -> bool:
        return self.status in _PASSING or self.status >= 500

    def largest_below(self, number: int) -> int | None:
        """Returns the limit that the refusal names, if `number` was too many."""
        return max((n for n in map(int, re.findall(r"\b\d{3,9}\b", self.words)) if 500 < n < number), default=None)


def _inner(error: list[Any] | dict[str, Any]) -> Any:
    if isinstance(error, list):
        return next(iter(error), None)
    inner = error.get("error") or error.get("errors") or error.get("detail")
    return None if isinstance(inner, str) and error.get("message") else inner
