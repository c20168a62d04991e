"""The builds of one sandbox. The first is clean, and later ones resume where the build tools stopped."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from compile_fix.records import Build, Invocation, Step
from compile_fix.registry import BUILD_TRAITS, FILE_TYPES
from compile_fix.source.tree import SourceFile, Tree
from compile_fix.workspace.build_errors import filter_reported_calls, has_only_test_failures, parse_build_errors
from compile_fix.workspace.build_sandbox import BuildSandbox, list_differing_paths
from compile_fix.workspace.trace import DriverCall

_DRIVER_COMMAND = re.compile(rf"\b({'|'.join(name for traits in BUILD_TRAITS for name in traits.driver_commands)})\b")


class _PlannedStep(NamedTuple):
    step_index: int
    step: Step
    is_resumed: bool = False


class BuildRunner:
    def __init__(self, sandbox: BuildSandbox, steps: Sequence[Step]) -> None:
        self.sandbox = sandbox
        self.last_build: Build | None = None
        self.is_pristine = True  # nothing but one clean build has run in the sandbox
        self._steps = steps
        self.built_edits: dict[str, SourceFile | None] = {}  # those of `last_build`
        self._next_step_index = 0  # the first step that repeating the driver calls does not cover
        self._driver_calls: dict[int, list[DriverCall]] = {}  # by step index
        self._compiler_calls: dict[tuple[str, ...], Invocation] = {}

    def has_clean_build_of(self, tree: Tree) -> bool:
        has_patched_build = bool(self.last_build and self.last_build.ok and self.built_edits)
        return self.is_pristine and has_patched_build and self.built_edits == tree.edits

    def can_resume(self, tree: Tree) -> bool:
        """Other changes, such as new flags in a Makefile or a new file, could leave stale outputs."""
        return all(
            self._is_tracked(path) and path in tree.base.files and tree.exists(path)
            for path in list_differing_paths(self.built_edits, tree.edits)
        )

    def run_build(self, tree: Tree, timeout: float) -> Build:
        start_time = time.monotonic()
        self.sandbox.sync_edits(tree)
        plan = [_PlannedStep(index, step) for index, step in enumerate(self._steps) if step.phase == "build"]
        if not self.last_build:
            plan = [*self._plan_reinstallation(tree), *plan]
        else:
            self.is_pristine = False
            self.sandbox.touch_files(self._find_stale_sources(tree))
            # A step after the last driver call may compile the edits itself, so it runs again even if it passed.
            if driver_indices := [index for index, calls in self._driver_calls.items() if calls]:
                start_index = min(self._next_step_index, max(driver_indices) + 1)
                remaining = [item for item in plan if item.step_index >= start_index]
                plan = [*self._plan_resumed_steps(), *remaining]
        self.built_edits = dict(tree.edits)
        self._compiler_calls = {key: call for key, call in self._compiler_calls.items() if not call.status}

        build = Build(status="ok")
        for planned in plan:
            build = self._run_step(planned, tree, build, start_time + timeout - time.monotonic())
            if not build.ok:
                break
        driver_calls = [call.invocation for calls in self._driver_calls.values() for call in calls]
        invocations = (*self._compiler_calls.values(), *driver_calls)
        self.last_build = build.replace(invocations=invocations, seconds=time.monotonic() - start_time)
        return self.last_build

    def _is_tracked(self, path: str) -> bool:
        build_system = FILE_TYPES.find_build_system(path)
        is_regenerated = build_system and build_system.traits.tracks_manifests and any(self._driver_calls.values())
        return FILE_TYPES.is_code(path) or bool(is_regenerated)

    def _run_step(self, planned: _PlannedStep, tree: Tree, build: Build, timeout: float) -> Build:
        """Run one step, and return `build` extended by its result."""
        index, step, is_resumed = planned
        result = self.sandbox.run_step(step, timeout)
        trace, artifacts = self.sandbox.collect_results()
        calls = filter_reported_calls(trace.compiler_calls, result.output, tree)
        self._compiler_calls |= {(call.kind, call.output, *call.inputs[:1]): call for call in calls}
        if not is_resumed:
            self._driver_calls[index] = trace.driver_calls
            self._next_step_index = index + (result.ok or _failed_in_last_command(step, trace.driver_calls))
        build = build.replace(log=build.log + result.output, artifacts=artifacts)
        if result.ok or step.continue_on_error:
            return build
        diagnostics = parse_build_errors(result.output, calls, tree, self.sandbox.root, step.directory)
        if step.runs_tests and not result.timed_out and has_only_test_failures(trace, diagnostics, result.output):
            return build.replace(status="tests_failed", step=index)
        build = build.replace(diagnostics=diagnostics, step=index, termination_reason=result.termination_reason)
        return build.replace(status="timed_out" if result.timed_out else "failed")

    def _plan_reinstallation(self, tree: Tree) -> list[_PlannedStep]:
        """Return the set-up steps that installed dependencies from a lockfile that `tree` has changed since."""
        systems = [FILE_TYPES.find_package_manager(path) for path in tree.edits if FILE_TYPES.is_lockfile(path)]
        programs = "|".join(program for system in systems if system for program in system.programs)
        return [
            _PlannedStep(index, step)
            for index, step in enumerate(self._steps if programs else ())
            if step.phase == "setup" and not step.continue_on_error
            if re.search(rf"(?m)^\s*({programs})\b", step.script)
        ]

    def _plan_resumed_steps(self) -> list[_PlannedStep]:
        """Return the recorded driver calls, which skip configuration and outputs that are up to date."""
        return [
            _PlannedStep(index, self._steps[index].replace(script=script, shell=("sh", "-e", "{0}")), is_resumed=True)
            for index, calls in self._driver_calls.items()
            if (script := "\n".join(call.script for call in calls if not call.has_goal("clean")))
        ]

    def _find_stale_sources(self, tree: Tree) -> set[str]:
        changed_paths = list_differing_paths(self.built_edits, tree.edits)
        successful_calls = [call for call in self._compiler_calls.values() if not call.status]
        finders = (traits.find_stale_sources for traits in BUILD_TRAITS if traits.find_stale_sources)
        return {path for find_sources in finders for path in find_sources(tree, changed_paths, successful_calls)}


def _failed_in_last_command(step: Step, calls: Sequence[DriverCall]) -> bool:
    """Return whether the failed driver call is the last command of `step`, so that repeating it completes the step."""
    last_command = re.split(r"&&|;|\n", step.script.strip())[-1]
    ran_all_drivers = len(calls) >= len(_DRIVER_COMMAND.findall(step.script))
    return bool(calls and calls[-1].invocation.status and ran_all_drivers and _DRIVER_COMMAND.search(last_command))
