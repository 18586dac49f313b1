"""Calls a model at any OpenAI-compatible endpoint, and learns from its refusals what it cannot take."""

import contextlib
import math
import random
import time
from collections.abc import Mapping
from concurrent.futures import wait
from dataclasses import replace
from typing import Any

import openai

from dsagent.agents.models.address import Address, find_address, variable
from dsagent.agents.models.background import in_background
from dsagent.agents.models.base import OverBudget, Progress, PromptTooLong, Reply, Request, Terms
from dsagent.agents.models.completions import Completion, CutShort, read_response
from dsagent.agents.models.prices import Tariff
from dsagent.agents.models.refusals import Refusal
from dsagent.runtime.errors import DsagentError, InputError, one_line, without_secrets

CHARACTERS_A_TOKEN = 4
REPLY_SECONDS = 300
"""The wait is tripled after the first time that this is not enough."""
TRIES, TRIES_WITHOUT_ANSWER = 6, 3
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 600.0
"""An endpoint that asks for a longer pause ends the run, which can be resumed."""
FEWEST_TOKENS, MOST_TOKENS = 500, 16_000
"""These bound the length of a reply when the run has a ceiling on its cost."""
BYTES_A_TOKEN = 2
"""No tokenizer is expected to use fewer bytes for a token of our prompts."""
SMALLEST_CONTEXT = 1024
_GATEWAY_TIMEOUTS = (504, 524)


class _NoAnswer(Exception):
    pass


class _Silence(_NoAnswer):
    pass


class EndpointModel:
    small = False

    def __init__(self, name: str, base_url: str | None, terms: Terms | None = None) -> None:
        self.name, self._terms = name, terms or Terms()
        self._address = address = find_address(name, base_url, self._terms.key_variable, self._terms.is_own)
        try:
            self._client = openai.OpenAI(
                api_key=address.key or "none",
                base_url=address.url,
                default_query=address.query,
                default_headers=_headers(address, self._terms.is_own),
                max_retries=0,
            )
        except Exception as error:
            raise InputError(f"Cannot use that endpoint ({one_line(error)}). Check --base-url.") from None
        self.url = without_secrets(str(self._client.base_url)).rstrip("/")
        self._tariff = Tariff(name, self.url, self._terms.price)
        self._seconds = self._terms.reply_seconds or REPLY_SECONDS
        self._takes_system, self._limit_names = True, ["max_tokens", "max_completion_tokens"]
        self._most_tokens, self._longest_reply, self._tokens_a_byte = MOST_TOKENS, FEWEST_TOKENS, 1 / BYTES_A_TOKEN
        self._unanswered = 0
        """This many requests of the current call may be billed, though they have given no reply."""

    @property
    def has_price(self) -> bool:
        return self._tariff.cost(1, 1) is not None

    def check(self) -> None:
        """Finds a dead endpoint, a wrong key or a ceiling that cannot be kept, without spending a token."""
        if self._terms.purse.left < math.inf and not self.has_price:
            raise InputError(
                f"--max-cost cannot be kept, since the price of {self.name!r} is not known. "
                "Give it in US dollars for a million tokens, as --price IN,OUT or as --seat-price ROLE=IN,OUT."
            )
        try:
            self._client.with_options(max_retries=1, timeout=20).models.with_raw_response.list()
        except openai.APIConnectionError as error:
            raise InputError(self._unreachable(error.__cause__ or error)) from None
        except openai.APIStatusError as error:
            # The list can take its key in another way than the chat does, as Anthropic's does. So the chat
            # is asked too, with no message, which costs nothing and is refused for the key before all else.
            if error.status_code in (400, 401):
                with contextlib.suppress(openai.APIConnectionError, CutShort):
                    response = self._post({"messages": []}, 20)
                    refusal = read_response(response.status_code, response.text)
                    if isinstance(refusal, Refusal) and refusal.is_of_key:
                        raise self._explain(refusal) from None

    def complete(self, request: Request, progress: Progress) -> Reply:
        failures = silences = self._unanswered = 0
        most, takes_system = self._most_tokens, self._takes_system
        while True:
            limit, seconds = self._limit(request, most), FIRST_PAUSE * 2**failures * random.uniform(0.8, 1.2)
            try:
                answer, headers = self._try(request, takes_system, limit, progress)
            except _NoAnswer as reason:
                silences += isinstance(reason, _Silence)
                if silences > 1:
                    raise DsagentError(f"{self.url} {reason}. Restart it, or raise --reply-seconds.") from None
                if failures + 1 >= TRIES_WITHOUT_ANSWER:
                    raise DsagentError(self._unreachable(reason)) from None
                if isinstance(reason, _Silence) and not self._terms.reply_seconds:
                    self._seconds = 3 * REPLY_SECONDS
            else:
                if isinstance(answer, Completion):
                    self._takes_system = takes_system
                    return self._reply(request, answer)
                if answer.is_final:
                    raise self._explain(answer)
                if answer.is_of_size:
                    # Some servers want room for the prompt and the whole limit together.
                    if not (limit and self._limit_names and limit > 4 * FEWEST_TOKENS):
                        raise PromptTooLong(self._safe(answer.words))
                    most = max(limit // 4, 4 * FEWEST_TOKENS)
                    continue
                if limit and self._limit_names and answer.names(self._limit_names[0]):
                    if smaller := answer.largest_below(limit):
                        most = self._most_tokens = smaller
                    else:
                        self._limit_names.pop(0)
                    continue
                if takes_system and (answer.is_of_system_role or answer.status in (400, 422)):
                    takes_system = False
                    continue
                seconds = answer.delay or _retry_after(headers) or seconds
                if not answer.may_pass or failures + 1 >= TRIES or seconds > LONGEST_PAUSE:
                    raise self._explain(answer)
            _pause(seconds, progress)
            failures += 1

    def used_so_far(self, request: Request) -> Reply | None:
        """Estimates what the endpoint has read. What it has written is not known without a reply."""
        read = self._unanswered * len(request.system + request.user) // CHARACTERS_A_TOKEN
        cost = self._tariff.cost(read, 0)
        return Reply(text="", prompt_tokens=read, completion_tokens=0, cost=cost, estimated=True) if read else None

    def _limit(self, request: Request, most: int) -> int | None:
        """Returns the length of the longest reply that the cost ceiling allows, or None if there is no ceiling."""
        if (left := self._terms.purse.left) == math.inf:
            return None
        limit = self._tariff.affordable(left, self._most_read(request), most)
        # Where no limit can be sent, there must be money for the longest.
        if limit < (min(self._longest_reply, most) if self._limit_names else most):
            raise OverBudget(f"The ${max(left, 0):.4f} that is left of --max-cost might not pay for another call.")
        return limit

    def _most_read(self, request: Request) -> int:
        return math.ceil(_bytes(request) * self._tokens_a_byte) + 20

    def _try(
        self, request: Request, takes_system: bool, limit: int | None, progress: Progress
    ) -> tuple[Completion | Refusal, dict[str, str]]:
        """Sends one request, which is charged at its highest possible cost until the answer shows otherwise."""
        # Nothing else is sent: for each parameter there is an endpoint that refuses it.
        texts = {"system": request.system, "user": request.user}
        texts = texts if takes_system else {"user": f"{request.system}\n\n{request.user}"}
        body: dict[str, Any] = {"messages": [{"role": role, "content": text} for role, text in texts.items()]}
        body |= dict.fromkeys(self._limit_names[:1], limit) if limit else {}
        progress(f"waiting for {self.name}")
        worst = (self._tariff.cost(self._most_read(request), limit) or 0.0) if limit else 0.0
        self._terms.purse.charge(worst)
        self._unanswered += 1
        sent, deadline = in_background(lambda: self._post(body, self._seconds + 5)), time.monotonic() + self._seconds
        # A server can keep a connection alive with blanks, so the client's own timeout is not enough.
        while not wait([sent], timeout=0.2).done:
            if time.monotonic() > deadline:
                raise _Silence(f"gave no reply in {self._seconds:g} seconds")
            progress(f"waiting for {self.name}")
        try:
            response = sent.result()
            answer = read_response(response.status_code, response.text)
        except CutShort:
            raise _NoAnswer("it broke off its reply") from None
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__.startswith("Connect"):
                self._settle(worst)
            raise _NoAnswer(str(error.__cause__ or error)) from None
        if response.status_code not in _GATEWAY_TIMEOUTS:
            self._settle(worst)
        if answer is None:
            raise DsagentError(
                f"{self.url} did not answer with a chat completion ({self._safe(response.text)}). Check --base-url."
            )
        return answer, dict(response.headers)

    def _settle(self, worst: float) -> None:
        """Takes back the charge for a request that has been answered, or was never sent."""
        self._terms.purse.charge(-worst)
        self._unanswered -= 1

    def _post(self, body: dict[str, Any], seconds: float) -> Any:
        completions, timeout = self._client.chat.completions, openai.Timeout(seconds, connect=10)
        try:
            return completions.with_raw_response.create(model=self.name, timeout=timeout, **body).http_response
        except openai.APIStatusError as error:
            return error.response

    def _reply(self, request: Request, answer: Completion) -> Reply:
        characters, notes = len(request.system + request.user), []
        read, written = answer.count("prompt_tokens"), answer.count("completion_tokens")
        if self._unanswered:
            notes.append(f"{self._unanswered} request(s) got no whole reply. Their prompts are counted by estimate.")
        if misread := _seems_cut(characters, read):
            notes.append(
                f"{self.name} counted only {read} tokens in a prompt of {characters} characters, so the server "
                "seems to have dropped part of it. Raise its context (for Ollama, OLLAMA_CONTEXT_LENGTH), or state "
                "it with --context-tokens."
            )
        if estimated := not read or bool(answer.text and not written):
            notes.append(f"{self.name} reports no usage, so its tokens and cost are estimated from the text.")
        read = read or characters // CHARACTERS_A_TOKEN
        # Some endpoints count thinking in the total alone.
        written = max(written, answer.count("total_tokens") - read)
        written = written or len(answer.text + answer.thinking) // CHARACTERS_A_TOKEN
        self._longest_reply = max(self._longest_reply, written)
        self._tokens_a_byte = max(self._tokens_a_byte, read / max(_bytes(request), 1))
        cost = self._cost(answer, read, written)
        if lost := self.used_so_far(request):
            read, cost = read + lost.prompt_tokens, cost and cost + (lost.cost or 0)
        return Reply(
            text=answer.text,
            prompt_tokens=read,
            completion_tokens=written,
            cost=cost,
            estimated=estimated or bool(lost),
            cut=answer.is_cut,
            misread=misread,
            notes=notes,
        )

    def _cost(self, answer: Completion, read: int, written: int) -> float | None:
        """Returns the reported cost, or else the tariff's. A report of zero does not overrule `--price`."""
        if self._address.is_azure and not self.has_price:
            # The name is the deployment's, and the reply gives the model's.
            self._tariff = replace(self._tariff, model=answer.model)
        cached = answer.count("prompt_tokens_details", "cached_tokens")
        expected = self._tariff.cost(read, written, cached, answer.cache_writes)
        if answer.cost is None or (not answer.cost and self._terms.price):
            return expected
        if expected and answer.cost > expected:
            # The ceiling is kept by the tariff, so the tariff must not be too low.
            self._tariff = replace(self._tariff, markup=self._tariff.markup * answer.cost / expected)
        return answer.cost

    def _unreachable(self, reason: object) -> str:
        return f"Cannot reach {self.url} ({self._safe(reason)}). Start the server, or check --base-url."

    def _explain(self, refusal: Refusal) -> DsagentError:
        """A status has different causes at different providers, so their words are passed on with no remedy."""
        words, name = self._safe(refusal.words), self._address.key_variable
        if refusal.is_of_key and name:
            return InputError(f"{self.url} refused the key in {name} ({words}).")
        if refusal.is_of_key:
            where = "OPENAI_API_KEY" if self._terms.is_own else "the variable that its seat names with --seat-key"
            return InputError(f"{self.url} was sent no key, and wants one ({words}). Its key is read from {where}.")
        kind = InputError if refusal.is_final or refusal.status == 404 else DsagentError
        return kind(f"Asked for {self.name!r}, {self.url} answered {refusal.status} ({words}).")

    def _safe(self, text: object) -> str:
        """Hides the key in a text, because servers like to quote the key that they refuse."""
        key = self._address.key
        return one_line(str(text).replace(key, "[key]") if len(key) > 3 else text, 1000)


def _headers(address: Address, is_own: bool) -> dict[str, Any]:
    """OpenAI's client adds headers from the environment. Like the key, they are for the run's own endpoint alone."""
    named = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
    headers: dict[str, Any] = {header: openai.omit for header, name in named.items() if not (is_own and variable(name))}
    if not is_own:
        custom = [line.partition(":")[0].strip() for line in variable("OPENAI_CUSTOM_HEADERS").splitlines()]
        headers |= {header: openai.omit for header in custom if header and header.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {address.key or 'none'}"
    return headers | ({"api-key": address.key} if address.is_azure and address.key else {})


def _bytes(request: Request) -> int:
    return len((request.system + request.user).encode(errors="replace"))


def _seems_cut(characters: int, tokens: int) -> bool:
    """Whether the count is too low for the text, which has 3 to 4 characters a token.

    Contexts come in powers of two, and a server cuts a prompt to its context or to half of it. So the nearer the
    count is to such a number, the less other evidence is needed.
    """
    if tokens < SMALLEST_CONTEXT - 1:
        return False
    over = tokens - 2 ** round(math.log2(tokens))
    return characters / tokens > (3 if -1 <= over <= 3 else 4.5 if abs(over) < 0.02 * tokens else 6)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if headers.get(name, "").replace(".", "", 1).isdecimal():
            return float(headers[name]) * unit
    return None


def _pause(seconds: float, progress: Progress) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        progress(f"the endpoint failed, and will be asked again in {left:.0f} s")
        time.sleep(min(left, 0.2))
