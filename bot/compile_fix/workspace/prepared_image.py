"""The filesystem after set-up, from which every sandbox of a workspace starts."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from compile_fix import log
from compile_fix.deadline import Deadline, raise_if_cancelled
from compile_fix.errors import InfrastructureError
from compile_fix.records import Environment, ExitCause, Recipe, Step
from compile_fix.sandbox import create_sandbox_factory
from compile_fix.sandbox.protocol import CommandResult, SandboxFactory
from compile_fix.source.tree import BaseTree
from compile_fix.workspace.build_sandbox import BuildSandbox
from compile_fix.workspace.environment import create_stock_environment

MIN_FILES_FOR_MOUNT = 3000  # fewer are copied into a sandbox about as quickly


class SetupError(InfrastructureError):
    def __init__(self, step: Step, result: CommandResult) -> None:
        detail = result.termination_reason or " ".join(result.output.strip().splitlines()[-2:])[-300:]
        super().__init__(f"The set-up step `{step.title}` failed in the sandbox: {detail}", ExitCause.SANDBOX_FAULT)
        self.step, self.output = step, result.output


@dataclass(frozen=True)
class PreparedImage:
    """No code that a model wrote has run in it, so it may use the network to install packages."""

    factory: SandboxFactory
    environment: Environment
    resources: ExitStack  # closed after every sandbox
    source_archives: tuple[Path, ...]  # the parts of the source that it neither contains nor mounts
    has_package_lists: bool = False

    @classmethod
    def from_recipe(cls, recipe: Recipe, source: BaseTree, deadline: Deadline, resources: ExitStack) -> Self:
        factory, environment = _create_factory(recipe.environment, lifetime=2 * deadline.seconds + 3600)
        resources.enter_context(closing(factory))
        is_mounted = len(source.files) >= MIN_FILES_FOR_MOUNT and factory.mount_source(source.directory)
        archives = (None if is_mounted else source.archive, source.history if environment.kind != "host" else None)
        image = cls(factory, environment, resources, tuple(filter(None, archives)))
        packages = [*environment.tools, *recipe.packages]
        setup_steps = [step for step in recipe.steps if step.phase == "setup"]
        if not packages and not setup_steps:
            return image
        with closing(image.start_sandbox(with_source=bool(setup_steps))) as sandbox:
            for step in [*([create_install_step(packages)] if packages else []), *setup_steps]:
                log.info("setting up", step=step.title)
                result = sandbox.run_step(step, deadline.get_remaining_seconds())
                deadline.raise_if_expired()
                if not result.ok and not step.continue_on_error:
                    raise SetupError(step, result)
            return replace(image.commit_sandbox(sandbox), source_archives=() if setup_steps else image.source_archives)

    def start_sandbox(self, *, offline: bool = False, with_source: bool = True) -> BuildSandbox:
        with ExitStack() as on_failure:
            sandbox = BuildSandbox(self.factory.start_sandbox(offline=offline), self.environment)
            on_failure.callback(sandbox.close)
            for archive in self.source_archives if with_source else ():
                sandbox.extract_archive(archive)
            on_failure.pop_all()
        return sandbox

    def add_package_lists(self, deadline: Deadline) -> Self:
        if self.has_package_lists:
            return self
        with closing(self.start_sandbox(with_source=False)) as sandbox:
            sandbox.run_step(Step(script="apt-get update -qq"), deadline.get_remaining_seconds())
            return replace(self.commit_sandbox(sandbox), has_package_lists=True)

    def commit_sandbox(self, sandbox: BuildSandbox) -> Self:
        """Commit the filesystem of `sandbox` to an image, stop the sandbox, and return the new image."""
        return replace(self, factory=self.resources.enter_context(closing(sandbox.sandbox.commit_filesystem())))


def create_install_step(packages: Sequence[str]) -> Step:
    command = f"apt-get install -qq --no-install-recommends --no-remove -- {shlex.join(packages)}"
    return Step(name="install packages", script=f"{command} || {{ apt-get update -qq && {command}; }}")


def _create_factory(environment: Environment, lifetime: float) -> tuple[SandboxFactory, Environment]:
    """Fall back to the stock image if the engine cannot mount the machine's toolchain."""
    try:
        return create_sandbox_factory(environment, lifetime), environment
    except InfrastructureError as error:
        raise_if_cancelled()
        if environment.kind != "toolchain":
            raise
        log.warning("this machine's toolchain is unavailable", fallback=environment.image, reason=str(error))
    stock = create_stock_environment(environment.image, environment.root).replace(env=environment.env)
    factory = create_sandbox_factory(stock, lifetime)
    factory.description += ", because this machine's own toolchain could not be mounted"
    return factory, stock
