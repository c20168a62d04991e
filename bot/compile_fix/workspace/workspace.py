"""Builds a tree with a recipe. All recipes run through this module."""

import copy
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from compile_fix import log
from compile_fix.deadline import Deadline
from compile_fix.diagnostics import is_network_failure
from compile_fix.records import Build, Diagnostic, DiagnosticKind, Recipe, Step
from compile_fix.sandbox.protocol import CommandResult
from compile_fix.source.tree import Tree
from compile_fix.workspace.build_cache import BuildCache
from compile_fix.workspace.build_runner import BuildRunner
from compile_fix.workspace.prepared_image import PreparedImage
from compile_fix.workspace.sandbox_pool import ConcurrencyLimits, SandboxPool

# Of the remaining time, so that a patched build that hangs is a failed build and not a system timeout.
PATCHED_TIMEOUT_FRACTION = 2 / 3
MIN_CACHED_BUILD_SECONDS = 2
_MISSING_INPUT_KINDS = (DiagnosticKind.MISSING_DEPENDENCY, DiagnosticKind.MISSING_FILE, DiagnosticKind.LINK)


class Workspace:
    """A tree, a recipe and a sandbox. Edits go to the tree and from there into the sandbox, never back."""

    def __init__(self, tree: Tree, recipe: Recipe, deadline: Deadline, limits: ConcurrencyLimits | None = None) -> None:
        self.tree, self.recipe, self.offline = tree, recipe, recipe.offline
        self._runner: BuildRunner | None = None
        self.on_first_patch: Callable[[Tree], None] = lambda _: None  # called before a clean build of it starts
        limits = limits or ConcurrencyLimits()
        with ExitStack() as resources, deadline.pause_while_acquiring(limits.io):
            image = PreparedImage.from_recipe(recipe, tree.base, deadline, resources.enter_context(ExitStack()))
            self.sandboxes = SandboxPool(image, deadline, limits, resources.enter_context(ThreadPoolExecutor()))
            self._cache = BuildCache(image.resources)  # shared with every fork
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._release_sandbox()
        self.sandboxes.discard_pending_sandbox()
        self._resources.close()

    def fork(
        self,
        *,
        tree: Tree | None = None,
        steps: Sequence[Step] | None = None,
        offline: bool | None = None,
        deadline: Deadline | None = None,
    ) -> Self:
        """Return a workspace in the state after set-up. It must be closed before the original workspace is."""
        fork = copy.copy(self)
        fork._resources, fork._runner = ExitStack(), None
        fork.tree, fork.sandboxes = tree or self.tree.copy(), self.sandboxes.fork_pool(deadline or self.deadline)
        fork.offline = self.offline if offline is None else offline or self.recipe.offline
        if steps is not None:
            setup_steps = [step for step in self.recipe.steps if step.phase == "setup"]
            fork.recipe = self.recipe.replace(steps=(*setup_steps, *steps))
        elif fork.offline == self.offline and self._runner and self._runner.has_clean_build_of(fork.tree):
            fork._runner, self._runner = self._runner, None  # the fork would produce the same build
        return fork

    @property
    def deadline(self) -> Deadline:
        return self.sandboxes.deadline

    @property
    def root(self) -> str:
        return self._get_runner().sandbox.root

    @property
    def toolchain(self) -> str:
        return self.sandboxes.image.factory.description

    def disable_network(self) -> None:
        self.offline = True
        if self._runner:
            self._runner.sandbox.sandbox.disable_network()

    def prestart_sandbox(self, *, start_own: bool = False) -> None:
        """Start the next sandbox in the background. With `start_own`, start this workspace's own meanwhile."""
        self.sandboxes.prestart_sandbox(offline=self.offline)
        if start_own and self._runner is None:
            self._runner = BuildRunner(self.sandboxes.start_sandbox(offline=self.offline), self.recipe.steps)

    def run_build(self, *, clean: bool = False) -> Build:
        """Build the current tree and keep going past errors. The build is incremental where that is sound."""
        runner = self._get_runner()
        if runner.last_build is None or runner.has_clean_build_of(self.tree):
            return runner.last_build or self._run_build_in(runner)
        # The judge takes over the first patch's clean build. An incremental one is much cheaper only with object files.
        is_first_patch = self.tree.edits and not runner.built_edits
        has_objects = any(call.kind == "compile" for call in runner.last_build.invocations)
        is_cheap = not has_objects or runner.last_build.seconds < MIN_CACHED_BUILD_SECONDS
        if (self._cache or (is_cheap and self.sandboxes.has_pending_sandbox)) and is_first_patch:
            clean = True
            self.on_first_patch(self.tree)
        if not clean and runner.can_resume(self.tree):
            build = self._run_build_in(runner)
            if build.status != "failed" or any(map(_is_source_error, build.diagnostics)):
                return build
        self._runner = None
        try:
            build = self._run_build_in(self._get_runner())
            if self.offline and not build.ok and is_network_failure(build.log):
                runner, self._runner = self._get_runner(), runner  # the old sandbox still has its downloads
                build = self._run_build_in(self._runner)
            return build
        finally:
            self.sandboxes.release_sandbox(runner.sandbox)

    def fill_cache(self) -> None:
        """Keep the compiler caches of the last build for later sandboxes, if it was slow and built no edit."""
        runner = self._get_runner()
        is_slow = runner.last_build and runner.last_build.seconds >= MIN_CACHED_BUILD_SECONDS
        # The host's sandboxes have different paths, which are part of every key.
        if is_slow and runner.is_pristine and not runner.built_edits and self.recipe.environment.kind != "host":
            self._cache.save_from(runner.sandbox, self._last_build_step)

    def run_script(self, script: str, *, directory: str = ".", timeout: float = 60) -> CommandResult:
        return self.run_like_build(Step(script=script, shell=("sh", "{0}"), directory=directory), timeout)

    def run_like_build(self, step: Step, timeout: float = float("inf")) -> CommandResult:
        """Run `step` with the variables and the PATH of the last build step."""
        build_step = self._last_build_step
        return self.run_step(step.replace(env=build_step.env | step.env, path=build_step.path), timeout)

    def run_step(self, step: Step, timeout: float = float("inf")) -> CommandResult:
        runner = self._get_runner()
        runner.is_pristine = False
        with self.deadline.pause_while_acquiring(self.sandboxes.limits.io):
            runner.sandbox.sync_edits(self.tree)
            max_timeout = self.deadline.get_remaining_seconds() * PATCHED_TIMEOUT_FRACTION
            return runner.sandbox.run_step(step, min(timeout, max_timeout))

    def read_files(self, directory: str, start: str, expression: str) -> dict[str, bytes]:
        return self._get_runner().sandbox.read_files(directory, start, expression)

    def copy_artifacts(self, paths: Iterable[str], output_directory: Path) -> None:
        for path in paths:
            self._get_runner().sandbox.copy_artifact(path, output_directory)

    def install_packages(self, packages: Sequence[str], check_script: str = "") -> CommandResult:
        """Add `packages` to the recipe if they install. The next build then runs in a new sandbox."""
        result = self.sandboxes.install_packages(packages, check_script)
        if result.ok:
            self.recipe = self.recipe.replace(packages=tuple(dict.fromkeys((*self.recipe.packages, *packages))))
            self._release_sandbox()
        return result

    def replace_image(self, fork: Self) -> None:
        """Start every later sandbox from the filesystem of `fork`, without its tree's edits."""
        sandbox = fork._get_runner().sandbox
        sandbox.sync_edits(Tree(self.tree.base))
        self.sandboxes.image = replace(self.sandboxes.image.commit_sandbox(sandbox), source_archives=())
        self.sandboxes.discard_pending_sandbox()
        self._release_sandbox()

    @property
    def _last_build_step(self) -> Step:
        return next((step for step in reversed(self.recipe.steps) if step.phase == "build"), Step(script=""))

    def _run_build_in(self, runner: BuildRunner) -> Build:
        log.info("building again" if runner.last_build else "building from clean")
        if not runner.last_build:
            runner.sandbox.sync_edits(self.tree)
            self._cache.restore_into(runner.sandbox, self.tree)
        with self.deadline.pause_while_acquiring(self.sandboxes.limits.compile):
            timeout = self.deadline.get_remaining_seconds() * (PATCHED_TIMEOUT_FRACTION if self.tree.edits else 1)
            build = runner.run_build(self.tree, timeout)
        self.deadline.raise_if_expired()
        return build

    def _get_runner(self) -> BuildRunner:
        if self._runner is None:
            self._runner = BuildRunner(self.sandboxes.acquire_sandbox(offline=self.offline), self.recipe.steps)
        return self._runner

    def _release_sandbox(self) -> None:
        if self._runner:
            self.sandboxes.release_sandbox(self._runner.sandbox)
        self._runner = None


def _is_source_error(error: Diagnostic) -> bool:
    """Any other error may be caused by running a command twice, such as `mkdir build`."""
    return error.tool in ("compiler", "linker") and error.kind not in _MISSING_INPUT_KINDS
