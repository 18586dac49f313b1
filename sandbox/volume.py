"""Shows pretrained models to a container: their folder if the engine sees it, and otherwise a copy in a volume."""

import tarfile
import tempfile

import docker
from docker.errors import NotFound
from docker.types import Mount

from dsagent.sandbox import weights

NAME = "dsagent-pretrained"
PLACE = "/dsagent-pretrained"


def mount(is_near: bool) -> Mount:
    if is_near and weights.make_folder():
        return Mount(PLACE, str(weights.folder()), type="bind", read_only=True)
    return Mount(PLACE, NAME, read_only=True)


def upload(client: docker.DockerClient, image: str, name: str) -> None:
    """Copies a model into the volume through a container that never starts, since a script's own cannot write there."""
    model = weights.place_of(name)
    host_config = client.api.create_host_config(network_mode="none", mounts=[Mount(PLACE, NAME)])
    carrier = client.api.create_container(image, entrypoint=["true"], host_config=host_config)["Id"]
    try:
        if not _holds(client, carrier, f"{PLACE}/{model.name}/refs/main"):
            with tempfile.TemporaryFile() as file:
                with tarfile.open(fileobj=file, mode="w") as archive:
                    # The reference comes last, and so marks a whole model.
                    for part in ("snapshots", "refs"):
                        archive.add(model / part, f"{model.name}/{part}")
                file.seek(0)
                client.api.put_archive(carrier, PLACE, file)
    finally:
        client.api.remove_container(carrier, force=True)


def _holds(client: docker.DockerClient, container: str, path: str) -> bool:
    try:
        list(client.api.get_archive(container, path)[0])
    except NotFound:
        return False
    return True
