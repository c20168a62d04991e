"""The stages of a run, for the action and the command line: reproduce, solve, judge and record."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

from compile_fix import reproduce
from compile_fix.agent import Session
from compile_fix.analysis.substitutes import Platform, PlatformFailure
from compile_fix.early_start import EarlyStart
from compile_fix.episode_runner import EpisodeRunner, create_task
from compile_fix.errors import CompileFixError
from compile_fix.judge.judge import Judge, RepositoryContext
from compile_fix.navigator import building
from compile_fix.outcomes import apply_error, apply_verdict
from compile_fix.platforms import repair_platform_failure
from compile_fix.records import Build, Candidate, Diagnostic, Environment, Outcome, Recipe, Result, Task
from compile_fix.registry import FILE_TYPES
from compile_fix.snapshot.omissions import describe_omitted_files
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.solver.fixer_runner import list_fixers
from compile_fix.source import patches
from compile_fix.workspace import SetupError, Workspace, choose_environment


def fix_build(
    session: Session,
    snapshot: Snapshot,
    recipes: Iterable[Recipe] | None = None,
    *,
    expected: Sequence[Diagnostic] = (),
    platform: Platform | None = None,
    hint: str = "",
    release_notes: str = "",
    accepted_patch: bytes = b"",
    environment: Environment | None = None,
    list_other_recipes: Callable[[], Mapping[str, Recipe]] = dict,
) -> Result:
    """Reproduce the build failure and repair it.

    `expected` holds the errors that CI reported, on `platform` unless that is Linux. `list_other_recipes` returns, by
    job name, the other matrix jobs in which a patch must also build.
    """

    def reproduce_and_repair() -> Result:
        candidates = reproduce.list_candidate_recipes(session, snapshot, recipes, environment)
        observe_log = EarlyStart(session, snapshot, expected, hint).observe_log
        with reproduce.reproduce_failure(session, snapshot, candidates, expected, observe_log) as (workspace, baseline):
            task = create_task(snapshot, workspace.tree, workspace.recipe, baseline.diagnostics)
            task = task.replace(hint=hint, release_notes=release_notes if task.upgrades else "")
            toolchain = workspace.toolchain
            repository = RepositoryContext(snapshot.create_last_green_tree, list_other_recipes, accepted_patch)
            if platform and expected and baseline.ok:
                failure = PlatformFailure(platform, tuple(expected), workspace.tree, workspace.recipe, baseline)
                return repair_platform_failure(session, snapshot, task, workspace, failure, repository)
            if mismatch := reproduce.describe_mismatch(snapshot, workspace, baseline, expected):
                reproduce.record_build_output(session, workspace.recipe, baseline)
                return Result(outcome=Outcome.NOT_REPRODUCED, message=mismatch, task=task, toolchain=toolchain)
            if baseline.ok:
                message = f"The project already builds in {toolchain}, so there is nothing to repair."
                if workspace.recipe.origin != "user":
                    commands = "; ".join(workspace.recipe.commands)[:200]
                    message += f" Specify the build command if it is not `{commands}`."
                return Result(outcome=Outcome.ALREADY_BUILDS, message=message, task=task, toolchain=toolchain)
            result = EpisodeRunner(session, task, workspace, baseline, repository).run_repair()
            omission = result.outcome is Outcome.UNFIXED and describe_omitted_files(snapshot, baseline.diagnostics)
            return result.replace(message=f"{result.message} {omission}") if omission else result

    def repair_if_reproducible() -> Result:
        try:
            return reproduce_and_repair()
        except SetupError as error:
            if not expected:
                raise
            return Result(outcome=Outcome.NOT_REPRODUCED, message=f"{error} {reproduce.ENVIRONMENT_ADVICE}")

    Thread(target=list_fixers, daemon=True).start()  # their import overlaps the start of the sandbox
    return _run_and_record(session, repair_if_reproducible)


def run_episode(session: Session, task: Task, workspace: Workspace, baseline: Build) -> Result:
    """Run one rollout of `task`: one conversation and one submission, with no fixer and no feedback from the judge."""
    return _run_and_record(session, EpisodeRunner(session, task, workspace, baseline, RepositoryContext()).run_rollout)


def judge_patch(
    session: Session, snapshot: Snapshot, patch: bytes, reference: bytes | None = None, recipe: Recipe | None = None
) -> Result:
    """Judge a `patch` that the user supplies, optionally against a `reference` fix."""

    def evaluate_patch() -> Result:
        for diff in filter(None, (patch, reference)):
            _validate_before_building(snapshot, diff)
        candidates = [recipe] if recipe else reproduce.list_candidate_recipes(session, snapshot, None, None)
        with reproduce.reproduce_failure(session, snapshot, candidates) as (workspace, baseline):
            task = create_task(snapshot, workspace.tree, workspace.recipe, baseline.diagnostics)
            task = task.replace(reference=reference)
            candidate = Candidate(patch=patch, recipe=task.recipe, author="user")
            judge = Judge(session, task, workspace, baseline, RepositoryContext(snapshot.create_last_green_tree))
            verdict = judge.evaluate_candidate(candidate)
            result = Result(outcome=Outcome.UNFIXED, message="", task=task, toolchain=workspace.toolchain)
            return apply_verdict(result, candidate, verdict, is_accepted=verdict.accepted)

    return _run_and_record(session, evaluate_patch)


def build_project(session: Session, snapshot: Snapshot, output: Path | None, *, own_checkout: bool = True) -> Result:
    """Find a recipe that builds the project, and write its artifacts to `output`."""

    def discover_and_build() -> Result:
        environment = choose_environment(session.settings, own_machine=None if own_checkout else False)
        return building.discover_and_build(session, snapshot, environment, output)

    return _run_and_record(session, discover_and_build)


def _validate_before_building(snapshot: Snapshot, patch: bytes) -> None:
    with suppress(patches.ForbiddenPathError):  # the judge reports this as a verdict
        patches.validate_patch(patch, is_generated=FILE_TYPES.is_lockfile)
        snapshot.create_tree().apply_patch(patch)


def _run_and_record(session: Session, run_stages: Callable[[], Result]) -> Result:
    """Convert an expected failure of `run_stages` to a result, add the costs, and store the trajectory."""
    start_time, budget = time.monotonic(), session.budget
    try:
        result = run_stages()
    except CompileFixError as error:
        result = apply_error(Result(outcome=Outcome.ERROR, message=""), error)
    result = result.replace(
        model_calls=budget.call_count,
        tokens=budget.token_count,
        cost_usd=budget.cost_usd,
        seconds=round(time.monotonic() - start_time, 2),
        trajectory=str(session.episode.path),
    )
    session.episode.record_result(result)
    return result
