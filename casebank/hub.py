"""Finds a model's files, on disk if they are there, and from the Hugging Face Hub if not."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dsagent.runtime.errors import InputError, one_line

# Many repositories hold the same weights in several formats.
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"],
    "ignore_patterns": ["onnx/*", "openvino/*", "original/*", "runs/*", "consolidated*"],
}


def fetch_model(name: str, announce: Callable[[str], None]) -> Path:
    """`announce` hears the size before a download starts. A model that is on disk costs no request."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name.startswith((".", "~")) or folder.is_absolute():
        raise InputError(f"There is no folder {name}. Check the path, or give a model's name on Hugging Face.")
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with contextlib.suppress(Exception):
        # It raises if its own download was cut short. Another program may have cached only the configuration.
        folder = Path(snapshot_download(name, local_files_only=True, **_FILES))
        if any(folder.glob("*.safetensors")):
            return folder
    try:
        with disable_progress_bars():
            files = snapshot_download(name, dry_run=True, **_FILES)
        size = sum(file.file_size for file in files if file.will_download)
        announce(f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB")
        return Path(snapshot_download(name, **_FILES))
    except Exception as error:
        raise InputError(
            f"{name!r} is not a folder and could not be downloaded from Hugging Face ({one_line(error, 120)}). "
            "Check the name, the connection and the free disk space."
        ) from None
