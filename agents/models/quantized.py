"""Linear layers in 8-bit integers, for x86 processors.

Writing a token is bound by how fast the weights come from memory, so half the bytes are twice the speed. Rounding
a language model's activations to 8 bits as they are would ruin it, since a few are a thousand times the rest. So
inputs and weights are first turned by the same orthogonal matrix, which leaves their product as it was and spreads
those few over all the others.
"""

import contextlib
import hashlib
import math
from functools import cache
from pathlib import Path

import platformdirs
import safetensors.torch
import torch

from dsagent.runtime.formats.files import replacing

_ROWS_AT_ONCE = 32
_METHOD = 1
"""Layers that were saved under another number are rounded again."""


def place_for(model: Path) -> Path:
    """Returns the folder in which this model's rounded layers are cached, which halves the time to load it."""
    files = [
        (str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in model.glob("*.safetensors")
    ]
    name = hashlib.sha256(repr((_METHOD, sorted(files))).encode()).hexdigest()[:16]
    return Path(platformdirs.user_cache_dir("dsagent", appauthor=False), "int8", name)


class Int8Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear, kept: Path) -> None:
        """The rounded weights are read from the file `kept`, or else written there if the disk allows."""
        super().__init__()
        try:
            tensors = safetensors.torch.load_file(kept)
        except (OSError, safetensors.SafetensorError):
            tensors = _rounded_weights(layer.weight.detach())
            with contextlib.suppress(OSError), replacing(kept) as draft:
                draft.write_bytes(safetensors.torch.save(tensors))
        self._product = _Product(tensors["whole"], tensors["steps"].clone())
        self._bias = None if layer.bias is None else layer.bias.detach().float()
        self._top = _largest_input()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        whole, steps = _rounded(_turned(inputs.float()), self._top)
        outputs = self._product(whole, self._top).mul_(steps)
        return (outputs if self._bias is None else outputs.add_(self._bias)).to(inputs.dtype)


class _Product:
    """oneDNN's product of whole numbers with packed weights."""

    def __init__(self, weights: torch.Tensor, steps: torch.Tensor) -> None:
        self._weights = (torch.ops.onednn.qlinear_prepack(weights, None), steps, torch.zeros(len(steps)).long())

    def __call__(self, whole: torch.Tensor, top: int) -> torch.Tensor:
        unsigned = whole.add_(top).to(torch.uint8)
        outputs: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, top, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return outputs


@cache
def _largest_input() -> int:
    """Without VNNI instructions, pairs of products are summed in 16 bits. Inputs then give up a bit to fit."""
    size = 256
    product = _Product(torch.full((size, size), 127, dtype=torch.int8), torch.ones(size))
    is_exact = (product(torch.full((4, size), 127.0), 127) == 127 * 127 * size).all()
    return 127 if is_exact else 63


def _rounded_weights(weights: torch.Tensor) -> dict[str, torch.Tensor]:
    whole, steps = torch.empty(weights.shape, dtype=torch.int8), torch.empty(len(weights), 1)
    # A few rows at a time stay in the processor's cache.
    for start in range(0, len(weights), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        whole[rows], steps[rows] = _rounded(_turned(weights[rows].float()), 127)
    return {"whole": whole, "steps": steps.flatten()}


def _rounded(rows: torch.Tensor, top: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns each row as whole numbers from -top to top, and what 1 stands for in that row."""
    steps = rows.abs().amax(-1, keepdim=True).div_(top).clamp_min_(1e-30)
    return rows.div_(steps).round_(), steps


def _turned(rows: torch.Tensor) -> torch.Tensor:
    left, right = _rotations(rows.shape[-1])
    return (left @ (rows.reshape(-1, len(left), len(right)) @ right)).view(rows.shape)


@cache
def _rotations(size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Two small matrices do the work of their Kronecker product."""
    side = max(n for n in range(1, math.isqrt(size) + 1) if size % n == 0)
    return _flat_rotation(side), _flat_rotation(size // side)


def _flat_rotation(size: int) -> torch.Tensor:
    """Makes an orthogonal matrix with no large entry: Hadamard's for factors of two, and Hartley's for the rest."""
    if size % 2 == 0:
        return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _flat_rotation(size // 2))
    angles = torch.outer(torch.arange(size), torch.arange(size)) % size * (2 * math.pi / size)
    return (angles.cos() + angles.sin()) / math.sqrt(size)
