import pytest
import torch

from dsagent.casebank.devices import cuda_works


@pytest.mark.parametrize(("present", "has_kernels"), [(True, True), (True, False), (False, True)])
def test_a_card_counts_only_if_a_kernel_runs_on_it(monkeypatch, present, has_kernels):
    def ones(size, device):
        if not has_kernels:
            raise torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device")
        return torch.full((size,), 1.0)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: present)
    monkeypatch.setattr(torch, "ones", ones)
    assert cuda_works() == (present and has_kernels)
