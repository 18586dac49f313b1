"""An environment variable that is empty counts as one that is not set."""

import os

# Not every variable: to CUDA, for one, an empty CUDA_VISIBLE_DEVICES means that no card may be used.
_PREFIXES = ("DSAGENT_", "OPENAI_", "AZURE_OPENAI_", "QDRANT_", "DOCKER_", "HF_", "HUGGINGFACE_", "XDG_")


def unset_empty_variables() -> None:
    """Compose files and CI pass a missing value on as an empty one, which the libraries that we use take literally."""
    for name, value in list(os.environ.items()):
        if name.startswith(_PREFIXES) and not value.strip():
            os.environ.pop(name, None)
