"""Finds the user's folder, name and case bank."""

import getpass
import re
from collections.abc import Callable
from pathlib import Path

import platformdirs

from dsagent.casebank.bank import CaseBank
from dsagent.casebank.embedding import SentenceEmbedder, identify
from dsagent.casebank.stores import FolderStore, ServerStore, Store
from dsagent.runtime.errors import InputError, without_secrets
from dsagent.variables import Variables, unset_empty_variables


def home() -> Path:
    return Path(Variables().dsagent_home or platformdirs.user_data_dir("dsagent", appauthor=False)).expanduser()


def author() -> str:
    try:
        return Variables().dsagent_author or getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        return "unknown"


def open_bank(
    say: Callable[[str], None], bank: str | None = None, shipped_cases: bool = True, embedder: str | None = None
) -> CaseBank:
    """`bank` is a folder or a server's URL, and `embedder` a name on Hugging Face or a folder."""
    unset_empty_variables()
    chosen = SentenceEmbedder(say) if embedder is None else SentenceEmbedder(say, *identify(embedder))
    return CaseBank(_store(bank), chosen, None if shipped_cases else ())


def _store(bank: str | None) -> Store:
    key = Variables().qdrant_api_key or None
    if bank is None:
        url = Variables().qdrant_url
        return ServerStore(url, key) if url else FolderStore(home() / "bank")
    if bank.lower().startswith(("http://", "https://")):
        return ServerStore(bank, key)
    folder = Path(bank).expanduser()
    if not bank.strip() or "://" in bank or (re.fullmatch(r"[\w.-]{2,}:\d+/?", bank) and not folder.exists()):
        raise InputError(f"--bank {without_secrets(bank)!r} is not a folder or a URL such as http://localhost:6333.")
    if folder.is_file():
        raise InputError(f"--bank {bank} is a file. Give a folder; `dsagent cases import` reads an exported bank.")
    return FolderStore(folder.absolute())
