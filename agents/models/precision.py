"""Puts a model's weights on the device, and in the number format, that this machine runs fastest."""

import ctypes
import mmap
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from dsagent.agents.models.quantized import Int8Linear, place_for
from dsagent.runtime.errors import InputError
from dsagent.variables import Variables

_MADV_PAGEOUT = 21


class PackedLinear(torch.nn.Module):
    """A linear layer that stores float16 and computes in float32, with FBGEMM's x86 kernels.

    Without bfloat16 instructions torch emulates them, and reads a prompt ten times slower than
    this. Plain float32 would need twice the memory.
    """

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        bias = None if layer.bias is None else layer.bias.detach().float()
        self.packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach().float(), bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self.packed)
        return outputs


_FOR_X86 = ("int8", "packed float16")
PRECISIONS = (*_FOR_X86, "bfloat16", "float16", "float32")


def choose_precision(use_gpu: bool = True) -> tuple[str, str]:
    """Returns the device and the precision that is fastest here, unless DSAGENT_PRECISION names another."""
    named = Variables().dsagent_precision
    if not named:
        return _fastest(use_gpu)
    if named not in PRECISIONS:
        raise InputError(f"DSAGENT_PRECISION is {named!r}. Unset it, or choose from: {', '.join(PRECISIONS)}.")
    if named in _FOR_X86 and not _has_x86_kernels():
        raise InputError(f"DSAGENT_PRECISION is {named!r}, which needs an x86 processor with AVX2. Unset it.")
    return "cpu" if named in _FOR_X86 else _fastest(use_gpu)[0], named


def _fastest(use_gpu: bool) -> tuple[str, str]:
    if use_gpu and torch.cuda.is_available() and not _is_card_too_old():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", "bfloat16" if native else "float16"
    if use_gpu and torch.backends.mps.is_available():
        return "mps", "float16"
    if not _has_x86_kernels():
        return "cpu", "float32"
    return "cpu", "int8" if torch.cpu._is_vnni_supported() else "packed float16"


def _is_card_too_old() -> bool:
    """Torch calls a card available even if all of its kernels were built for later ones."""
    built = [int(found[1]) for name in torch.cuda.get_arch_list() if (found := re.match(r"sm_(\d+)", name))]
    return bool(built) and torch.cuda.get_device_capability() < divmod(min(built), 10)


def _has_x86_kernels() -> bool:
    has_avx = "AVX" in torch.backends.cpu.get_cpu_capability()
    return has_avx and {"fbgemm", "onednn"} <= set(torch.backends.quantized.supported_engines)


def load_network(folder: Path, device: str, precision: str) -> tuple[Any, int]:
    """Returns the network, and how many parameters it has."""
    packed = precision in _FOR_X86
    network: Any = AutoModelForCausalLM.from_pretrained(
        folder, dtype="auto" if packed else getattr(torch, precision), use_safetensors=True
    )
    parameters = network.num_parameters()
    if precision == "int8":
        place = place_for(folder)
        _pack(network, lambda name, layer: Int8Linear(layer, place / f"{name}.safetensors"))
    elif packed:
        _pack(network, lambda name, layer: PackedLinear(layer))
    if packed:
        network.float()
    network = network.to(device).eval()
    if device != "cpu":
        # Weights can be copied to a card that cannot compute with them.
        with torch.inference_mode():
            network(input_ids=torch.zeros((1, 2), dtype=torch.long, device=device)).logits.cpu()
    return network, parameters


def _pack(network: torch.nn.Module, pack: Callable[[str, torch.nn.Linear], torch.nn.Module]) -> None:
    def replace(name: str) -> None:
        layer = network.get_submodule(name)
        assert isinstance(layer, torch.nn.Linear)
        network.set_submodule(name, pack(name, layer))
        _page_out(layer.weight)

    names = [name for name, module in network.named_modules() if isinstance(module, torch.nn.Linear)]
    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        list(pool.map(replace, names))


def _page_out(weight: torch.Tensor) -> None:
    """The weights file stays mapped until all of it is packed, which would double the peak of memory."""
    if sys.platform == "linux":
        start = weight.data_ptr() // mmap.PAGESIZE * mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(weight.nbytes), _MADV_PAGEOUT)
