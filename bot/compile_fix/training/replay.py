"""Restores a stored task's source and environment, reproduces its build failure, and extracts its reference."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from operator import attrgetter
from pathlib import Path

from compile_fix import log
from compile_fix.agent import Session
from compile_fix.deadline import Deadline
from compile_fix.diagnostics import is_network_failure, is_same_failure
from compile_fix.errors import CompileFixError, InfrastructureError, InvalidInputError
from compile_fix.github import history
from compile_fix.judge.judge import Judge
from compile_fix.records import Build, Candidate, Environment, Task, Verdict
from compile_fix.sandbox import create_sandbox_factory
from compile_fix.sandbox.watchdog import create_source_directory
from compile_fix.settings import Settings
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.solver.minimizer import minimize_patch
from compile_fix.source import patches
from compile_fix.source.git import DIFF_ARGUMENTS, GitError, run_git
from compile_fix.training.task_source import check_out_task, restore_masked_lines
from compile_fix.training.tasks import TaskRecord
from compile_fix.workspace import ConcurrencyLimits, SetupError, Workspace, choose_environment

MINIMIZER_TIME_FRACTION = 0.5  # of the remaining time
_get_identity = attrgetter("fingerprint", "file", "line", "column")


class TaskNotReproducibleError(CompileFixError):
    REASON = "task that no longer reproduces"  # a key of a report's `left_out`
    exit_status = 1


@dataclass(frozen=True)
class PreparedTask:
    """A task after set-up. Rollouts use forks of `workspace`, never `workspace` itself."""

    task: Task
    workspace: Workspace
    baseline: Build
    needs_network: bool  # the build needs the network, which is disconnected after a model's first edit

    @contextmanager
    def fork_workspace(self, deadline: Deadline) -> Iterator[Workspace]:
        """Yield a rollout's workspace. Its sandbox starts during the first model call, unless it needs downloads."""
        with self.workspace.fork(deadline=deadline, offline=not self.needs_network) as workspace:
            if self.needs_network:
                workspace.run_build()
            else:
                workspace.prestart_sandbox()
            yield workspace

    def judge_candidate(self, candidate: Candidate, session: Session) -> Verdict:
        with self.workspace.fork(deadline=session.deadline) as workspace:
            return Judge(session, self.task, workspace, self.baseline).evaluate_candidate(candidate)


@contextmanager
def open_snapshot(record: TaskRecord, settings: Settings) -> Iterator[Snapshot]:
    source = record.task.source
    with ExitStack() as stack:
        try:
            if source.commit:
                directory = stack.enter_context(create_source_directory())
                check_out_task(source, record.mirror, directory, history.use_git_credentials(settings))
            else:
                directory = Path(source.repository)
            snapshot = stack.enter_context(Snapshot.from_directory(directory, source.base, named=source))
        except (InvalidInputError, GitError) as error:
            raise TaskNotReproducibleError(f"Its source is unavailable: {error}") from error
        yield snapshot


@contextmanager
def replay_task(
    record: TaskRecord, settings: Settings, limits: ConcurrencyLimits | None = None, snapshot: Snapshot | None = None
) -> Iterator[PreparedTask]:
    """Raise `TaskNotReproducibleError` for a problem of the task, and `InfrastructureError` for one of this machine."""
    with ExitStack() as resources:
        task, tree = record.task, (snapshot or resources.enter_context(open_snapshot(record, settings))).create_tree()
        recipe = task.recipe.replace(environment=choose_available_environment(task.recipe.environment, settings))
        try:
            workspace = resources.enter_context(Workspace(tree, recipe, Deadline(settings.timeout), limits))
        except SetupError as error:
            raise TaskNotReproducibleError(str(error)) from error
        baseline = _build_unpatched(workspace, offline=True)
        needs_network = is_network_failure(baseline.log) or not is_same_failure(task.diagnostics, baseline.diagnostics)
        if needs_network:
            baseline = _build_unpatched(workspace, offline=False)
        if baseline.ok:
            raise TaskNotReproducibleError("It builds without a patch.")
        if not is_same_failure(task.diagnostics, baseline.diagnostics):
            raise TaskNotReproducibleError("Its build fails with other errors than those on record.")
        positions = {_get_identity(error): index for index, error in enumerate(task.diagnostics)}
        if positions.keys() == set(map(_get_identity, baseline.diagnostics)):
            # The order in which a parallel build prints must not change the prompt.
            errors = sorted(baseline.diagnostics, key=lambda error: positions[_get_identity(error)])
            baseline = baseline.replace(diagnostics=tuple(errors))
        reference = task.reference and restore_masked_lines(task.reference, workspace.tree.base.directory)
        task = task.replace(recipe=recipe, diagnostics=baseline.diagnostics, reference=reference)
        yield PreparedTask(task, workspace, baseline, needs_network)


def _build_unpatched(workspace: Workspace, *, offline: bool) -> Build:
    with workspace.fork(offline=offline) as unpatched:
        build = unpatched.run_build()
        unpatched.fill_cache()
        return build


def choose_available_environment(stored: Environment, settings: Settings) -> Environment:
    """Return the user's choice, else `stored`. If a stock image is unavailable, use this machine's toolchain."""
    if not settings.image and settings.sandbox != "host" and (not stored.tools or _can_start(stored.image)):
        return stored
    explicit_settings = settings if settings.sandbox == "host" else settings.replace(sandbox="docker")
    chosen = choose_environment(explicit_settings, root=stored.root, stock_image=stored.image)
    return chosen.replace(env=stored.env)


@cache
def _can_start(image: str) -> bool:
    try:
        create_sandbox_factory(Environment(kind="image", image=image), lifetime=60).close()
    except InfrastructureError:
        log.info("the stock image is not available", image=image)
        return False
    return True


def extract_reference(prepared_task: PreparedTask, mirror: Path, green: str, session: Session) -> bytes:
    """Return the minimized repair in the commit `green`. Raise `TaskNotReproducibleError` if it has none."""
    task = prepared_task.task
    diff = run_git(mirror, *DIFF_ARGUMENTS, "--no-renames", task.source.commit, green, "--")
    with prepared_task.workspace.fork(deadline=session.deadline) as workspace:
        for part in re.split(rb"(?m)^(?=diff --git )", diff):
            # Workflow files, binaries and links are no part of any patch.
            with suppress(InvalidInputError):
                patches.validate_patch(part)
                workspace.tree.apply_patch(part)
        if not workspace.tree.changed_paths or not workspace.run_build().ok:
            raise TaskNotReproducibleError(f"The changes to the source in {green[:7]} do not repair the build.")
        minimize_patch(workspace, task, session.deadline.get_remaining_seconds() * MINIMIZER_TIME_FRACTION)
        candidate = Candidate(patch=workspace.tree.create_patch(), recipe=task.recipe, author="user")

    # A reference that suppresses the error or reverts the change would give such patches a full reward.
    if not (verdict := prepared_task.judge_candidate(candidate, replace(session, judge_model=None))).accepted:
        reasons = " ".join(verdict.reasons) or "it does not build from clean."
        raise TaskNotReproducibleError(f"{green[:7]} is not a valid repair: {reasons}")
    return candidate.patch
