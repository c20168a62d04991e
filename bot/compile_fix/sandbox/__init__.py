"""Where builds run: a Docker container, or a temporary copy on the host. Docker's client is imported on first use."""

from typing import Any

from compile_fix.records import Environment
from compile_fix.sandbox.host import HostSandboxFactory
from compile_fix.sandbox.protocol import SandboxFactory


def create_sandbox_factory(environment: Environment, lifetime: float) -> SandboxFactory:
    if environment.kind == "host":
        return HostSandboxFactory(environment.uid)

    from compile_fix.sandbox import container, engine, toolchain

    if environment.kind == "toolchain":
        return toolchain.create_toolchain_factory(environment.root, lifetime)
    engine.ensure_image(environment.image)
    return container.ContainerFactory(environment.image, f"the image {environment.image}", environment.root, lifetime)


def get_engine_info() -> dict[str, Any]:
    from compile_fix.sandbox import engine

    return engine.get_info()


def get_engine_platform() -> tuple[str, str]:
    """Return the operating system of the engine's machine, such as "Ubuntu 24.04.3 LTS", and its architecture."""
    return get_engine_info()["OperatingSystem"], get_engine_info()["Architecture"]
