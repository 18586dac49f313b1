"""Finds an endpoint's address and its key, from the settings and the environment."""

import os
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, quote, urlsplit

from dsagent.runtime.errors import InputError, without_secrets
from dsagent.variables import Variables

OPENAI_URL = "https://api.openai.com/v1"
_KEY, _AZURE_KEY = "OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"


@dataclass(frozen=True)
class Address:
    url: str
    key_variable: str | None
    """The key came from this environment variable. It is None if the endpoint gets no key."""
    key: str = field(repr=False)
    query: dict[str, str] = field(repr=False)
    is_azure: bool


def variable(name: str) -> str:
    """Returns the value of an environment variable. One that is empty or blank counts as unset."""
    return os.environ.get(name, "").strip()


def run_endpoint(base_url: str | None) -> str:
    """Returns the run's own endpoint: `--base-url`, or else the one that the environment names, or else OpenAI's."""
    azure = "" if variable(_KEY) and not variable(_AZURE_KEY) else Variables().azure_openai_endpoint
    return base_url or Variables().openai_base_url or azure or OPENAI_URL


def is_same_endpoint(first: str, second: str) -> bool:
    """Whether two URLs differ only in spelling, or in a password or query."""
    one, other = ((url.scheme, _host(url), _path(url)) for url in map(_parts, (first, second)))
    return one == other


def find_address(model: str, base_url: str | None, key_variable: str | None = None, is_own: bool = True) -> Address:
    """`is_own` says that this is the run's own endpoint. Any other gets only a key that was meant for it."""
    parts, azure = _parts(run_endpoint(base_url)), Variables().azure_openai_endpoint
    path, query = _path(parts), dict(parse_qsl(parts.query))
    is_resource = "://" in azure and _host(parts) == _host(_parts(azure))
    is_named = is_resource or (parts.hostname or "").endswith((".azure.com", ".azure.us", ".azure.cn"))
    is_azure = is_named or "api-version" in query or "/openai/deployments/" in path
    if is_azure and not path.endswith("/v1") and (version := Variables().openai_api_version):
        query.setdefault("api-version", version)
    if is_azure and path in ("", "/openai"):
        path = f"/openai/deployments/{quote(model, safe='')}" if "api-version" in query else "/openai/v1"
    url = parts._replace(path=path, query="", fragment="").geturl()

    offered = {_AZURE_KEY: is_resource or (is_own and is_azure), _KEY: is_own}
    name = key_variable or next((name for name, applies in offered.items() if applies and variable(name)), None)
    key = variable(name) if name else ""
    if name and not key:
        # The name is not repeated, in case the key itself was given in its place.
        raise InputError(
            f"The variable that should hold the key for {model!r} is not set. "
            "Give the name of an environment variable, such as ANTHROPIC_API_KEY, and not the key itself."
        )
    if not key and is_own and url == OPENAI_URL:
        raise InputError(
            f"The model {model!r} needs a key or an endpoint. Set {_KEY}, pass --base-url URL, or use --model local."
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{name} holds characters that cannot be part of a key. Copy the key again.")
    return Address(url, name, key, query, is_azure)


def _parts(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        _host(parts)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https"):
        raise InputError(f"{without_secrets(url)!r} is not a URL. Write --base-url http://localhost:8080/v1.")
    return parts


def _host(parts: SplitResult) -> tuple[str | None, int]:
    return parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _path(parts: SplitResult) -> str:
    return parts.path.rstrip("/").removesuffix("/chat/completions")
