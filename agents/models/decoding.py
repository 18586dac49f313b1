"""Greedy decoding that suits a slow processor and a task that is mostly copying.

Unlike `generate` in transformers, it keeps the keys and values of the last prompt's shared start,
reads a prompt in pieces so that progress shows and Ctrl-C is heard, and lets the number of tokens
guessed ahead from the prompt follow how well the guesses are going.
"""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

READ_AT_ONCE = 128
LONGEST_GUESS = 24
SPARE_ROOM = 384


def guess_ahead(tokens: list[int]) -> list[int]:
    """Guesses what followed the longest earlier match of the last tokens. A longer match earns a longer guess."""
    best_length, best_end = 0, 0
    last = len(tokens) - 1
    for end in range(last - 1, -1, -1):
        length = 0
        while length <= min(end, LONGEST_GUESS) and tokens[end - length] == tokens[last - length]:
            length += 1
        if length > best_length:
            best_length, best_end = length, end
    # Up to four tokens take no longer than one.
    count = min(2 * best_length + 1, LONGEST_GUESS) if best_length else 0
    return tokens[best_end + 1 : best_end + 1 + count]


class _GrowingLayer(DynamicLayer):  # type: ignore[no-untyped-call]
    """Writes new keys and values into spare room. Its parent copies all the old ones for each token."""

    _room: list[torch.Tensor] | None = None

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: Any, **kwargs: Any
    ) -> tuple[torch.Tensor, torch.Tensor]:
        start = self.get_seq_length()
        end = start + key_states.shape[-2]
        if self._room is None or end > self._room[0].shape[-2]:
            states = super().update(key_states, value_states)
            self._room = [torch.nn.functional.pad(state, (0, 0, 0, SPARE_ROOM)) for state in states]
        else:
            self._room[0][..., start:end, :], self._room[1][..., start:end, :] = key_states, value_states
        self.keys, self.values = (room[..., :end, :] for room in self._room)
        return self.keys, self.values


class Decoder:
    def __init__(self, network: Any, device: str) -> None:
        self._network = network
        self._device = device
        self._forget()
        # Sliding windows and recurrent layers cannot be wound back, which both shortcuts need.
        self._rewinds = all(type(layer) is _GrowingLayer for layer in self._cache.layers)

    def decode(self, prompt: list[int], on_read: Callable[[int], None]) -> Iterator[int]:
        """Yields the likeliest next token for as long as the caller keeps asking."""
        self._keep_shared_start(prompt[:-1])
        while len(self._cached) < len(prompt) - 1:
            on_read(len(self._cached))
            self._feed(prompt[:-1][len(self._cached) :][:READ_AT_ONCE], keep=1)
        tokens = list(prompt)
        while True:
            guess = guess_ahead(tokens) if self._rewinds else []
            choices = self._feed([tokens[-1], *guess], keep=len(guess) + 1)
            accepted = choices[: _shared_length(guess, choices) + 1]
            tokens += accepted
            self._rewind(len(tokens) - 1)
            yield from accepted

    def would_forget(self, prompt: list[int]) -> int:
        """Counts the tokens that have been read and are not at the start of this prompt."""
        return len(self._cached) - _shared_length(self._cached, prompt)

    def _feed(self, tokens: list[int], keep: int) -> list[int]:
        with torch.inference_mode():
            output = self._network(
                input_ids=torch.tensor([tokens], device=self._device),
                cache=self._cache,
                use_cache=True,
                logits_to_keep=keep,
            )
        self._cached += tokens
        choices: list[int] = output.logits[0, -keep:].argmax(-1).tolist()
        return choices

    def _keep_shared_start(self, prompt: list[int]) -> None:
        shared = _shared_length(self._cached, prompt)
        if shared and self._rewinds:
            self._rewind(shared)
        else:
            self._forget()

    def _rewind(self, length: int) -> None:
        if length < len(self._cached):
            self._cache.crop(length - len(self._cached))
            del self._cached[length:]

    def _forget(self) -> None:
        self._cache = DynamicCache(config=self._network.config)
        for number, layer in enumerate(self._cache.layers):
            if type(layer) is DynamicLayer:
                self._cache.layers[number] = _GrowingLayer()  # type: ignore[no-untyped-call]
        self._cached: list[int] = []


def _shared_length(first: list[int], second: list[int]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((i for i, (a, b) in enumerate(pairs) if a != b), len(pairs))
