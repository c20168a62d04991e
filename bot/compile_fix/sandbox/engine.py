"""The connection to Docker, and the labels by which abandoned objects are found."""

import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from threading import Thread
from typing import Any

import docker
from docker.errors import APIError, DockerException, ImageNotFound

from compile_fix import log
from compile_fix.errors import InfrastructureError
from compile_fix.records import ExitCause
from compile_fix.sandbox import watchdog

OWNER, EXPIRES = "compile-fix.owner", "compile-fix.expires"
_THIS_RUN = uuid.uuid4().hex


@contextmanager
def convert_errors(action: str) -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        reason = error.explanation if isinstance(error, APIError) else error
        raise InfrastructureError(f"Docker could not {action}: {reason}.", ExitCause.SANDBOX_FAULT) from None


@cache
def get_client() -> docker.APIClient:
    try:
        client = docker.from_env(timeout=600, max_pool_size=64).api
    except DockerException, OSError:
        message = "No Docker engine answers; start one, or set DOCKER_HOST."
        raise InfrastructureError(message, ExitCause.SANDBOX_FAULT) from None
    watchdog.register_docker_owner(_THIS_RUN)
    Thread(target=remove_expired_objects, args=(client,), daemon=True).start()
    return client


@cache
def get_info() -> dict[str, Any]:
    with convert_errors("describe itself"):
        return dict(get_client().info())


def translate_path(path: Path) -> str:
    """Return the engine's name for `path`, which differs if it is in a volume of this process's container."""
    with suppress(DockerException, OSError):
        for volume, mount_point in re.findall(r"/volumes/(\w+)/_data (\S+)", Path("/proc/self/mountinfo").read_text()):
            if path.is_relative_to(mount_point):
                return str(get_client().inspect_volume(volume)["Mountpoint"] / path.relative_to(mount_point))
    return str(path)


def create_labels(lifetime: float) -> dict[str, str]:
    return {OWNER: _THIS_RUN, EXPIRES: str(int(time.time() + lifetime))}


def ensure_image(image: str) -> None:
    with convert_errors(f"get the image {image}; name one that it has or can pull with --image"):
        try:
            get_client().inspect_image(image)
        except ImageNotFound:
            log.info("pulling", image=image)
            get_client().pull(image)
            get_client().inspect_image(image)


def try_remove(remove: Callable[[], object]) -> None:
    """Ignore a failure: the object expires, and a later run removes it."""
    with suppress(DockerException, OSError):
        remove()


def remove_expired_objects(client: docker.APIClient) -> None:
    _remove_objects(client, EXPIRES, lambda labels: int(labels[EXPIRES]) < time.time())


def remove_owned_objects(owner: str) -> None:
    _remove_objects(docker.from_env().api, f"{OWNER}={owner}", lambda _: True)


def _remove_objects(client: docker.APIClient, label: str, should_remove: Callable[[dict[str, str]], bool]) -> None:
    def select_objects(objects: list[dict[str, Any]] | None) -> list[dict[str, Any]]:
        return [item for item in objects or () if should_remove(item["Labels"])]

    filters: Any = {"label": label}
    with suppress(DockerException, OSError, ValueError):
        for container in select_objects(client.containers(all=True, filters=filters)):
            try_remove(partial(client.remove_container, container["Id"], force=True, v=True))
        for volume in select_objects(client.volumes(filters=filters)["Volumes"]):
            try_remove(partial(client.remove_volume, volume["Name"]))
        for image in select_objects(client.images(filters=filters)):
            try_remove(partial(client.remove_image, image["Id"]))
