"""Starts and closes the sandboxes of one prepared image, in the background where possible."""

import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field

from compile_fix import log
from compile_fix.deadline import Deadline
from compile_fix.records import Step
from compile_fix.sandbox.protocol import CommandResult
from compile_fix.workspace.build_sandbox import BuildSandbox
from compile_fix.workspace.prepared_image import PreparedImage, create_install_step

_PACKAGE_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]")


@dataclass(frozen=True)
class ConcurrencyLimits:
    """Context managers such as semaphores. The time spent waiting for one does not count towards a deadline."""

    io: AbstractContextManager[object] = field(default_factory=nullcontext)
    compile: AbstractContextManager[object] = field(default_factory=nullcontext)


@dataclass
class SandboxPool:
    image: PreparedImage
    deadline: Deadline
    limits: ConcurrencyLimits
    executor: ThreadPoolExecutor
    _pending_sandbox: Future[BuildSandbox] | None = None

    @property
    def has_pending_sandbox(self) -> bool:
        return self._pending_sandbox is not None

    def prestart_sandbox(self, *, offline: bool) -> None:
        """Start a sandbox in the background for the next call of `acquire_sandbox`."""
        self._pending_sandbox = self._pending_sandbox or self.executor.submit(self.start_sandbox, offline=offline)

    def start_sandbox(self, *, offline: bool) -> BuildSandbox:
        with self.deadline.pause_while_acquiring(self.limits.io):
            return self.image.start_sandbox(offline=offline)

    def acquire_sandbox(self, *, offline: bool) -> BuildSandbox:
        pending, self._pending_sandbox = self._pending_sandbox, None
        sandbox = pending.result() if pending else self.start_sandbox(offline=offline)
        if offline:
            sandbox.sandbox.disable_network()
        return sandbox

    def release_sandbox(self, sandbox: BuildSandbox) -> None:
        self.executor.submit(sandbox.close)

    def discard_pending_sandbox(self) -> None:
        if pending := self._pending_sandbox:
            self.executor.submit(lambda: pending.result().close())
        self._pending_sandbox = None

    def fork_pool(self, deadline: Deadline) -> SandboxPool:
        """Return a pool of the same image, which takes over the pending sandbox."""
        pending, self._pending_sandbox = self._pending_sandbox, None
        return SandboxPool(self.image, deadline, self.limits, self.executor, pending)

    def install_packages(self, packages: Sequence[str], check_script: str) -> CommandResult:
        """Add distribution `packages` to the image if both apt and `check_script` succeed."""
        if self.image.environment.kind == "host":
            return CommandResult(1, "Packages cannot be installed on the host.")
        if not packages or not all(map(_PACKAGE_NAME.fullmatch, packages)):
            return CommandResult(1, "Give the names of distribution packages.")
        log.info("installing", packages=" ".join(packages))
        with (
            self.deadline.pause_while_acquiring(self.limits.io),
            closing(self.image.start_sandbox(with_source=False)) as sandbox,
        ):
            result = sandbox.run_step(create_install_step(packages), self.deadline.get_remaining_seconds())
            if result.ok and check_script:
                result = sandbox.run_step(Step(script=check_script), self.deadline.get_remaining_seconds())
            if result.ok:
                self.image = self.image.commit_sandbox(sandbox)
                self.discard_pending_sandbox()
        return result

    def run_apt_script(self, script: str) -> CommandResult:
        """Run a trusted `script` online, in a sandbox that has apt's package lists."""
        with self.deadline.pause_while_acquiring(self.limits.io):
            self.image = self.image.add_package_lists(self.deadline)
            with closing(self.image.start_sandbox(with_source=False)) as sandbox:
                return sandbox.run_step(Step(script=script, shell=("sh", "{0}")), self.deadline.get_remaining_seconds())
