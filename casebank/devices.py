"""Tells whether torch can compute on this machine's graphics card."""

import warnings


def cuda_works() -> bool:
    """torch calls a card available even if it has no kernels for one so old. Only running a kernel tells."""
    import torch

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return torch.cuda.is_available() and (torch.ones(1, device="cuda") + 1).item() == 2
        except RuntimeError:
            return False
