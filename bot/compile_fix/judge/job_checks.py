"""Runs the job's format, lint and test steps on a patch, and tells regressions from checks that failed before."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from compile_fix import log
from compile_fix.agent import truncate_middle
from compile_fix.records import Build, Recipe, Step
from compile_fix.source.tree import Tree
from compile_fix.workspace import Workspace

CHECK_TIMEOUT_SECONDS = 600  # for all checks of one tree
REVIEW_RESERVE_SECONDS = 120  # the checks may not use this part of the deadline
MAX_OUTPUT_CHARACTERS = 1200


@dataclass(frozen=True)
class CheckResults:
    """Each check is identified by its index in `Recipe.steps`."""

    passed: set[int] = field(default_factory=set)
    failed: dict[int, str] = field(default_factory=dict)  # with the output
    not_run: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class CheckReport:
    outcome: Literal["passed", "failed", "not_run"] = "not_run"
    regressions: dict[str, str] = field(default_factory=dict)  # the output, by step title
    skipped: tuple[str, ...] = ()  # checks that did not run, or that the last green commit fails in the sandbox too

    def __str__(self) -> str:
        failures = [
            f"`{title}` fails, and is not known to fail before the breaking commit:\n{output}"
            for title, output in self.regressions.items()
        ]
        return "\n".join(failures) or ("Its format, lint and test steps pass." if self.outcome == "passed" else "")


class JobChecker:
    """The last green commit is built and checked at most once, and only if a patch fails a check."""

    def __init__(self, workspace: Workspace, create_last_green_tree: Callable[[], Tree | None]) -> None:
        self._workspace, self._create_last_green_tree = workspace, create_last_green_tree

    def create_report(self, results: CheckResults) -> CheckReport:
        """A failure counts as a regression unless the last green commit is shown to have it too."""
        old_failures = {index for index in results.failed if index in self._last_green_results.failed}
        titles = [step.title for step in self._workspace.recipe.steps]
        regressions = {titles[index]: output for index, output in results.failed.items() if index not in old_failures}
        skipped = tuple(titles[index] for index in sorted(results.not_run | old_failures))
        return CheckReport("failed" if regressions else "passed" if results.passed else "not_run", regressions, skipped)

    @cached_property
    def _last_green_results(self) -> CheckResults:
        if tree := self._create_last_green_tree():
            log.info("running the checks on the last green commit")
            with self._workspace.fork(tree=tree, offline=False) as workspace:
                if (build := workspace.run_build()).ok:
                    return run_checks(workspace, build)
        return CheckResults()


def list_checks(recipe: Recipe) -> list[tuple[int, Step]]:
    steps = enumerate(recipe.steps)
    return [(index, step) for index, step in steps if step.phase in ("check", "test") and not step.continue_on_error]


def run_checks(workspace: Workspace, build: Build) -> CheckResults:
    """Run every check of the recipe offline, in the sandbox of the successful `build`."""
    results = CheckResults()
    if build.status == "tests_failed" and build.step is not None:
        results.failed[build.step] = truncate_middle(build.log[-2 * MAX_OUTPUT_CHARACTERS :], MAX_OUTPUT_CHARACTERS)
    timeout = min(CHECK_TIMEOUT_SECONDS, workspace.deadline.get_remaining_seconds() - REVIEW_RESERVE_SECONDS)
    for index, step in list_checks(workspace.recipe):
        if timeout <= 0:
            results.not_run.add(index)
            continue
        workspace.disable_network()
        log.info("checking", step=step.title)
        result = workspace.run_step(step, timeout)
        timeout -= result.seconds
        if result.ok:
            results.passed.add(index)
        else:
            output = f"{result.output.strip()}\n{result.termination_reason}".strip()
            results.failed[index] = truncate_middle(output, MAX_OUTPUT_CHARACTERS)
    return results
