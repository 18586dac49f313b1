"""Runs a small language model in this process."""

from collections.abc import Callable
from typing import Any

from transformers import AutoTokenizer
from transformers.utils import logging

from dsagent.agents.models.base import Progress, PromptTooLong, Reply, Request
from dsagent.agents.models.decoding import Decoder
from dsagent.agents.models.precision import choose_precision, load_network
from dsagent.casebank.hub import fetch_model
from dsagent.runtime.errors import InputError, one_line

SMALL_PARAMETERS = 5e9


class EmbeddedModel:
    def __init__(self, name: str, say: Callable[[str], None]) -> None:
        self.name = name
        device, precision = choose_precision()
        folder = fetch_model(
            name,
            lambda size: say(
                f"Downloading the language model {name} ({size}), once. It runs on this machine and needs no key. "
                "--model NAME brings a stronger one, and --model none needs no language model."
            ),
        )
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
            if not self._tokenizer.chat_template:
                raise ValueError("it has no chat template")
            try:
                network, parameters = load_network(folder, device, precision)
            except RuntimeError as error:
                if device == "cpu":
                    raise
                say(f"The GPU cannot run {name} ({one_line(error, 160)}), so the processor is used.")
                device, precision = choose_precision(use_gpu=False)
                network, parameters = load_network(folder, device, precision)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"Cannot load {name!r} ({one_line(error, 160)}). "
                "Name an instruction-tuned model with safetensors weights that fits in memory."
            ) from None
        self.small = parameters < SMALL_PARAMETERS
        self._decoder, self._aside = Decoder(network, device), Decoder(network, device)
        self._context: int = getattr(network.config, "max_position_embeddings", 8192)
        ends = network.generation_config.eos_token_id
        self._ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._read = self._written = 0
        say(f"Model: {name}, on the {device} in {precision}")

    def complete(self, request: Request, progress: Progress) -> Reply:
        self._read = self._written = 0
        if not self.small:
            request = Request(system=request.system, user=request.user, max_tokens=4096)
        prompt = self._encode(request)
        room = min(request.max_tokens, self._context - len(prompt))
        if room <= 0:
            raise PromptTooLong(f"it reads {self._context} tokens at most")
        written: list[int] = []
        self._read = len(prompt)
        text, cut = "", False
        # The Logger's and the Ranker's short prompts must not wipe out the script that the Planner has read.
        decoder = self._aside if self._decoder.would_forget(prompt) > 2 * len(prompt) else self._decoder
        for token in decoder.decode(prompt, lambda done: progress(f"reading, {done} of {len(prompt)} tokens")):
            if token in self._ends:
                break
            written.append(token)
            self._written += 1
            text = self._tokenizer.decode(written, skip_special_tokens=True)
            if stops := [text.index(stop) for stop in request.stop if stop in text]:
                text = text[: min(stops)]
                break
            if cut := len(written) >= room:
                break
            progress(f"writing, {len(written)} tokens")
        return Reply(text=request.start + text, prompt_tokens=len(prompt), completion_tokens=len(written), cut=cut)

    def used_so_far(self, request: Request) -> Reply | None:
        return Reply(text="", prompt_tokens=self._read, completion_tokens=self._written) if self._read else None

    def _encode(self, request: Request) -> list[int]:
        messages = [
            {"role": "system", "content": self._as_text(request.system)},
            {"role": "user", "content": self._as_text(request.user)},
        ]
        text = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        tokens: list[int] = self._tokenizer.encode(text + request.start, add_special_tokens=False)
        return tokens

    def _as_text(self, text: str) -> str:
        """A control token in a user's data must not end the message, so a space goes into it."""
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special:
                text = text.replace(token.content, f"{token.content[0]} {token.content[1:]}")
        return text
