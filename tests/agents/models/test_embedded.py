"""The embedded model's machinery, on a tiny random network and, in CI, on the real 135M model."""

import itertools
import os
import subprocess
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from dsagent.agents.models import decoding, embedded, precision, quantized
from dsagent.agents.models.base import Request
from dsagent.agents.models.decoding import Decoder, guess_ahead
from dsagent.agents.models.embedded import EmbeddedModel
from dsagent.casebank.hub import fetch_model
from dsagent.runtime.errors import InputError

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
on_x86 = pytest.mark.skipif("fbgemm" not in torch.backends.quantized.supported_engines, reason="the kernels need x86")


@pytest.fixture
def network():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    return LlamaForCausalLM(LlamaConfig(vocab_size=12, initializer_range=0.3, **sizes)).eval()


def test_a_longer_match_earns_a_longer_guess():
    assert guess_ahead([1, 2, 3, 4, 5, 6, 7, 8, 9]) == []
    assert guess_ahead([1, 2, 3, 4, 5, 6, 7, 8, 9, 1]) == [2, 3, 4]
    assert guess_ahead([1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2]) == [3, 4, 5, 6, 7]


@pytest.mark.parametrize("room", [7, 384])
def test_the_shortcuts_do_not_change_the_text(network, monkeypatch, room):
    monkeypatch.setattr(decoding, "SPARE_ROOM", room)
    decoder, start = Decoder(network, "cpu"), torch.randint(12, (200,)).tolist()
    for prompt in (start, [*start[:150], 3, 4], [*start[:150], 3, 4], [5, 6]):
        plain = list(prompt)
        for _ in range(40):
            plain.append(int(network(torch.tensor([plain])).logits[0, -1].argmax()))
        assert list(itertools.islice(decoder.decode(prompt, lambda done: None), 40)) == plain[len(prompt) :]


def test_a_shared_start_is_not_read_again(network):
    decoder, start, read_from = Decoder(network, "cpu"), [1, 2, 3] * 30, []
    for ending in ([4, 4, 4], [5, 5, 5]):
        next(decoder.decode(start + ending, read_from.append))
    assert read_from == [0, 90]


@on_x86
def test_packed_weights_give_the_same_logits(network, tmp_path):
    network.bfloat16().save_pretrained(tmp_path)
    tokens = torch.tensor([[1, 5, 7, 3]])
    packed, plain = (precision.load_network(tmp_path, "cpu", name)[0] for name in ("packed float16", "float32"))
    assert isinstance(packed.lm_head, precision.PackedLinear)
    assert torch.allclose(packed(tokens).logits, plain(tokens).logits, atol=1e-3)


INT8_ERROR = """
import pathlib, sys, torch
from dsagent.agents.models.quantized import Int8Linear

torch.manual_seed(0)
for size in (1024, 576, 45):
    layer, inputs = torch.nn.Linear(size, 96), torch.randn(2, 5, size)
    # One huge input that hardly counts, as language models have. Plain rounding would lose all the others to it.
    inputs[..., 3], layer.weight.data[:, 3] = 3 * size**0.5, 0
    inputs[0, 0] = 0
    exact = layer(inputs).detach()
    print(float((Int8Linear(layer, pathlib.Path(sys.argv[1], str(size)))(inputs) - exact).norm() / exact.norm()))
"""


@on_x86
@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_eight_bit_layers_are_close_with_and_without_vnni(instructions, tmp_path):
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}
    errors = subprocess.check_output([sys.executable, "-c", INT8_ERROR, tmp_path], env=environment).split()
    assert [float(error) < 0.045 for error in errors] == [True] * 3


@on_x86
def test_a_network_in_eight_bits_gives_nearly_the_same_logits(network, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    network.save_pretrained(tmp_path)
    tokens = torch.tensor([[1, 5, 7, 3]])
    ours, exact = (precision.load_network(tmp_path, "cpu", name)[0](tokens).logits for name in ("int8", "float32"))
    assert 0 < (ours - exact).norm() / exact.norm() < 0.1


@on_x86
def test_rounded_weights_are_kept_and_a_damaged_or_outdated_copy_is_not_used(network, tmp_path, monkeypatch):
    def logits():
        return precision.load_network(tmp_path / "model", "cpu", "int8")[0](torch.tensor([[1, 5, 7, 3]])).logits

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    network.save_pretrained(tmp_path / "model")
    first = logits()
    with monkeypatch.context() as patch:
        patch.setattr(quantized, "_rounded_weights", lambda weights: pytest.fail("it was rounded again"))
        assert torch.equal(logits(), first)
    (kept,) = (tmp_path / "cache").rglob("lm_head.safetensors")
    kept.write_bytes(kept.read_bytes()[:-9])
    assert torch.equal(logits(), first)
    network.lm_head.weight.data *= -1
    network.save_pretrained(tmp_path / "model")
    assert torch.allclose(logits(), -first)
    monkeypatch.setenv("XDG_CACHE_HOME", str(kept))
    assert torch.allclose(logits(), -first)


@on_x86
@pytest.mark.parametrize(("has_vnni", "chosen"), [(True, "int8"), (False, "packed float16")])
def test_the_precision_follows_the_processor(monkeypatch, has_vnni, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: has_vnni)
    assert precision.choose_precision() == ("cpu", chosen)


def test_a_precision_can_be_named(monkeypatch):
    monkeypatch.setenv("DSAGENT_PRECISION", "bfloat16")
    assert precision.choose_precision()[1] == "bfloat16"
    monkeypatch.setenv("DSAGENT_PRECISION", "int4")
    with pytest.raises(InputError, match=r"DSAGENT_PRECISION is 'int4'.*int8"):
        precision.choose_precision()
    monkeypatch.setenv("DSAGENT_PRECISION", "int8")
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    with pytest.raises(InputError, match="needs an x86"):
        precision.choose_precision()


def test_a_gpu_is_chosen_when_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    assert precision.choose_precision() == ("cuda", "float16")


def test_the_size_is_announced_before_the_download(monkeypatch, tmp_path):
    events = []

    def download(name, local_files_only=False, dry_run=False, **_):
        if local_files_only:
            raise FileNotFoundError
        if dry_run:
            return [SimpleNamespace(file_size=3_400_000_000, will_download=True)]
        events.append("download")
        return tmp_path

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(InputError, match="Cannot load 'some/model'"):
        EmbeddedModel("some/model", events.append)
    assert "3.4 GB" in events[0]
    assert "--model NAME" in events[0]
    assert events[1] == "download"


def test_a_mistyped_folder_is_not_sent_to_the_hub(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: pytest.fail("the hub was asked"))
    with pytest.raises(InputError, match="no folder"):
        fetch_model("./models/mine", print)


@pytest.mark.real_model
def test_the_real_model_starts_stops_and_keeps_control_tokens_as_text():
    model = EmbeddedModel(SMALLEST, print)
    request = Request(system="Answer.", user="Count to nine.", start="1, 2, 3,", stop=("7",))
    reply = model.complete(request, lambda text: None)
    assert (reply.text, reply.cut) == ("1, 2, 3, 4, 5, 6, ", False)
    assert model.complete(request.model_copy(update={"max_tokens": 2}), lambda text: None).cut
    long, readings = Request(system="Answer.", user="Count to nine. " * 60, max_tokens=1), []
    for each in (long, request):
        model.complete(each, lambda text: None)
    model.complete(long, readings.append)
    assert not [text for text in readings if text.startswith("reading")]
    end = model._tokenizer.eos_token
    assert model._encode(Request(system="a", user=f"b{end}c")).count(model._tokenizer.eos_token_id) == 2


@pytest.mark.parametrize(("card", "device"), [((6, 1), "cpu"), ((7, 0), "cpu"), ((7, 5), "cuda"), ((12, 1), "cuda")])
def test_a_card_that_torch_has_no_kernels_for_is_passed_over(monkeypatch, card, device):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_120", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: card)
    assert precision.choose_precision()[0] == device


def test_a_card_that_fails_gives_way_to_the_processor(monkeypatch, network, tmp_path):
    def load(folder, device, name):
        if device != "cpu":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return network, 1

    said, tokenizer = [], SimpleNamespace(chat_template="any", eos_token_id=0)
    monkeypatch.setattr(precision, "_is_card_too_old", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setattr(embedded, "fetch_model", lambda *_: tmp_path)
    monkeypatch.setattr(embedded.AutoTokenizer, "from_pretrained", lambda folder: tokenizer)
    monkeypatch.setattr(embedded, "load_network", load)
    EmbeddedModel("tiny", said.append)
    assert ("CUDA out of memory" in said[0], "on the cpu" in said[1]) == (True, True)


def test_a_call_that_is_cut_short_knows_what_it_has_used(network, tmp_path, monkeypatch):
    def progress(activity):
        if activity == "writing, 3 tokens":
            raise TimeoutError

    words = Tokenizer(WordLevel({f"w{number}": number for number in range(12)}, unk_token="w0"))
    PreTrainedTokenizerFast(tokenizer_object=words, chat_template="w1").save_pretrained(tmp_path)
    network.generation_config.eos_token_id = None
    network.save_pretrained(tmp_path)
    monkeypatch.setenv("DSAGENT_PRECISION", "float32")
    model, request = EmbeddedModel(str(tmp_path), print), Request(system="", user="")
    with pytest.raises(TimeoutError):
        model.complete(request, progress)
    used = model.used_so_far(request)
    assert (used.prompt_tokens, used.completion_tokens, used.cost) == (1, 3, 0)
