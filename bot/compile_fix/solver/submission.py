"""The outcomes of submitting the workspace's edits to the judge."""

from collections.abc import Callable
from dataclasses import dataclass

from compile_fix.diagnostics import is_network_failure
from compile_fix.records import Build


@dataclass(frozen=True)
class Accepted:
    """No further submission is needed."""


@dataclass(frozen=True)
class BuildFailed:
    build: Build


@dataclass(frozen=True)
class Rejected:
    reason: str
    is_regression: bool = False  # only a job check rejected it, so the solver may stand by it


type SubmissionResult = Accepted | BuildFailed | Rejected
type SubmitCallback = Callable[[str], SubmissionResult]  # takes the cause of the failure in one sentence


def is_submittable(build: Build) -> bool:
    """The solver's sandbox is offline, so a patch that needs a new download can pass only in the judge."""
    has_compiler_error = any(error.tool == "compiler" for error in build.diagnostics)
    return build.ok or (not has_compiler_error and is_network_failure(build.log))
