"""Finds a Docker engine, also where no default socket points at it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import docker
from docker.context import ContextAPI
from docker.errors import DockerException

from dsagent.sandbox.base import SandboxUnavailable

# Docker Desktop, Colima, OrbStack and Rancher Desktop.
_IN_HOME = (
    ".docker/run/docker.sock",
    ".docker/desktop/docker.sock",
    ".colima/default/docker.sock",
    ".config/colima/default/docker.sock",
    ".orbstack/run/docker.sock",
    ".rd/docker.sock",
)
_WINDOWS_PIPES = ("npipe:////./pipe/dockerDesktopLinuxEngine", "npipe:////./pipe/docker_engine")
SYSTEM_SOCKET = Path("/var/run/docker.sock")


def connect() -> docker.DockerClient:
    named = os.environ.get("DOCKER_HOST")
    reason = f"no engine answers at {named}" if named else "no engine is running"
    for address in [named] if named else addresses():
        try:
            client = docker.from_env(environment={**os.environ, "DOCKER_HOST": address}, timeout=10)
            if client.info().get("OSType") == "linux":
                client.api.timeout = 120
                return client
            reason = "the engine is set to Windows containers"
        except (DockerException, OSError) as error:
            if "Permission denied" in str(error):
                reason = f"you may not use {address} (join the docker group)"
    raise SandboxUnavailable(reason)


def addresses() -> Iterator[str]:
    """Yields engines on this machine only. Data goes to a remote one only if DOCKER_HOST names it."""
    with contextlib.suppress(Exception):
        context = ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT") or None)
        if context and context.name != "default" and str(context.Host).startswith(("unix:", "npipe:")):
            yield str(context.Host)
    if os.name == "nt":
        yield from _WINDOWS_PIPES
    sockets = [SYSTEM_SOCKET, *(Path.home() / name for name in _IN_HOME)]
    if rootless := os.environ.get("XDG_RUNTIME_DIR"):
        sockets.append(Path(rootless, "docker.sock"))
    yield from (f"unix://{path}" for path in sockets if os.path.exists(path))  # noqa: PTH110
