"""Chooses where to build."""

import os
import platform
from pathlib import Path

from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.records import Environment
from compile_fix.registry import BUILD_SYSTEMS, BUILD_TRAITS
from compile_fix.sandbox import get_engine_info
from compile_fix.settings import Settings


def choose_environment(
    settings: Settings, *, root: str = "/src", own_machine: bool | None = None, stock_image: str | None = None
) -> Environment:
    """`own_machine` says whether the Docker engine's machine has the right toolchain.

    None means the user's own checkout, for which the toolchain is right if the engine runs on this machine.
    """
    is_own_checkout = own_machine is None
    stock_image = stock_image or _find_stock_image()
    names = [name for traits in BUILD_TRAITS for name in traits.user_variables] if is_own_checkout else []
    env = {name: os.environ[name] for name in names if name in os.environ}
    if settings.sandbox == "host":
        if settings.image:
            raise InvalidInputError("--image and --sandbox host contradict each other; pass one.")
        return Environment(kind="host", image=stock_image, env=env)
    if settings.image:
        return Environment(kind="image", image=settings.image, root=root)
    try:
        engine = get_engine_info()
    except InfrastructureError as error:
        if settings.sandbox == "docker":
            raise
        message = f"{error} To run the project's build unconfined on this machine instead, pass --sandbox host."
        raise InfrastructureError(message, error.exit_cause) from None
    if is_own_checkout:
        own_machine = engine["Name"] == platform.node() and Path("/bin").resolve() == Path("/usr/bin")
    if own_machine and "name=rootless" not in (engine["SecurityOptions"] or ()):
        return Environment(kind="toolchain", image=stock_image, root=root, env=env)
    return create_stock_environment(stock_image, root)


def create_stock_environment(image: str, root: str) -> Environment:
    tools = tuple(dict.fromkeys(package for system in BUILD_SYSTEMS for package in system.apt_packages))
    return Environment(kind="image", image=image, root=root, tools=tools)


def _find_stock_image() -> str:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    codename = release.get("ID") in ("debian", "ubuntu") and release.get("VERSION_CODENAME")
    return f"buildpack-deps:{codename or 'stable'}"
