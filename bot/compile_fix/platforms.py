"""Repairs a failure of Windows or macOS that the Linux build does not show."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from compile_fix import log, reproduce
from compile_fix.agent import Session
from compile_fix.analysis.substitutes import PlatformFailure, Substitute
from compile_fix.diagnostics import format_diagnostics, is_same_failure
from compile_fix.episode_runner import EpisodeRunner
from compile_fix.judge.judge import RepositoryContext
from compile_fix.records import Build, Diagnostic, Outcome, Recipe, Result, Step, Task
from compile_fix.registry import FILE_TYPES
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.workspace import SetupError, Workspace

MAX_HINT_CHARACTERS = 600


def repair_platform_failure(
    session: Session,
    snapshot: Snapshot,
    task: Task,
    native: Workspace,
    failure: PlatformFailure,
    repository: RepositoryContext,
) -> Result:
    """Repair with the first substitute that shows CI's errors. Without one, at most suggest a patch."""
    errors = tuple(error.replace(file=_locate_file(native, error.file)) for error in failure.errors)
    failure, platform = replace(failure, errors=errors), failure.platform
    hint = f"CI failed on {platform} only. The patch must work there and on Linux. {task.hint}"
    # A header that a substitute lacks is missing on the platform too, so no package of Linux can supply it.
    session = replace(session, settings=session.settings.replace(without=session.settings.without | {"packages"}))
    language = FILE_TYPES.find_language(errors[0].file)
    for substitute in language.list_substitutes(failure) if language else ():
        log.info("trying a substitute", platform=platform, substitute=substitute.name)
        recipe = _add_substitute(native.recipe, substitute)
        with suppress(SetupError), Workspace(snapshot.create_tree(), recipe, session.deadline) as workspace:
            build = workspace.run_build()
            if _shows_every_file(errors, build) and not reproduce.describe_mismatch(snapshot, workspace, build, errors):
                hint += f"\nCI's errors:\n{format_diagnostics(errors, MAX_HINT_CHARACTERS)}"
                task = task.replace(recipe=recipe, diagnostics=build.diagnostics, hint=hint)
                result = EpisodeRunner(session, task, workspace, build, repository).run_repair()
                note = f"{substitute.name} on Linux showed CI's error, and was the substitute for {platform}."
                return result.replace(message=f"{result.message} {note}", substitute=substitute.name)
    return _suggest_patch(session, task.replace(diagnostics=errors, hint=hint), native, failure, repository)


def _locate_file(workspace: Workspace, path: str) -> str:
    """`path` may be relative to a subdirectory, or absolute with a root that the log does not name."""
    tree = workspace.tree
    matches = tree.find_by_path_suffix(path.lstrip("./")) or [file for file in tree.files if path.endswith(f"/{file}")]
    return matches[0] if len(matches) == 1 else path


def _add_substitute(native: Recipe, substitute: Substitute) -> Recipe:
    """One recipe has both builds, so the solver, the judge and a later replay of the task each need both to pass."""
    last_step = [step for step in native.steps if step.phase == "build"][-1]
    step = Step(name=substitute.name, script=substitute.script, directory=substitute.directory)
    step = step.replace(env=last_step.env, path=last_step.path)
    setup_steps = [step.replace(script=substitute.setup_script, phase="setup")] if substitute.setup_script else []
    return native.replace(steps=(*native.steps, *setup_steps, step), packages=(*native.packages, *substitute.packages))


def _shows_every_file(expected: Sequence[Diagnostic], build: Build) -> bool:
    """Return whether `build` has the first error of each file. Compilers differ in the errors that follow from it."""
    first_errors = {error.file: error for error in reversed(expected) if error.line}
    return all(is_same_failure([error], build.diagnostics) for error in first_errors.values())


def _suggest_patch(
    session: Session, task: Task, native: Workspace, failure: PlatformFailure, repository: RepositoryContext
) -> Result:
    """The result has no reward and no verdict, because no build can tell whether a patch repairs the failure."""
    message = f"The error occurs only on {failure.platform} and no substitute shows it, so no patch can be verified."
    unverified = Result(outcome=Outcome.NOT_REPRODUCED, message=message, toolchain=native.toolchain)
    if not (session.model and session.judge_model):
        return unverified.replace(message=f"{message} Set a model's API key to get a suggestion.")
    baseline = failure.build.replace(status="failed", diagnostics=failure.errors)
    result = EpisodeRunner(session, task, native, baseline, repository).run_rollout()  # it minimizes nothing
    if result.outcome is Outcome.ERROR:
        return result
    if result.outcome is not Outcome.FIXED or result.is_draft:
        return unverified.replace(message=f"{message} The model found no acceptable suggestion.")
    message += f" The suggestion passes the Linux build and the review, but was not built on {failure.platform}."
    return result.replace(outcome=Outcome.NOT_REPRODUCED, message=message, reward=None, verdict=None)
