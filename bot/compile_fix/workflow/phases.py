"""Converts an evaluated job to a recipe, assigning each step to the set-up, build, check or test phase."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from compile_fix.analysis.commands import BUILD_KINDS, COMPILE_KINDS, TEST_KINDS, CommandKind
from compile_fix.records import Environment, Recipe, Step
from compile_fix.workflow.exports import StepRunner
from compile_fix.workflow.jobs import MatrixJob
from compile_fix.workflow.steps import EvaluatedStep, JobEvaluator


def create_job_recipe(
    matrix_job: MatrixJob,
    environment: Environment,
    run_step: StepRunner | None = None,
    reached_steps: Sequence[str] = (),
    find_failing_step: Callable[[Recipe], int | None] | None = None,
    log_text: str = "",
) -> Recipe | None:
    """Return the recipe of a Linux job, or None if it has no build step.

    `reached_steps` holds the API's step names, up to the failed one. `run_step` runs a step in a scratch sandbox, and
    is called only for exports that cannot be determined statically. `find_failing_step` returns the index of the step
    at which the last green commit fails, and is called only if the recipe has build steps that CI did not reach.
    `log_text` is the failed job's log, which names the commit of each action that may run.
    """
    if not matrix_job.is_linux:
        return None
    evaluator = JobEvaluator(matrix_job, environment, run_step, reached_steps, log_text)
    failed_step_index = evaluator.failed_step_index
    entries, checks = _separate_checks(evaluator.entries, failed_step_index)
    build_indices = _find_build_steps(entries, failed_step_index)
    if not build_indices:
        return None
    reached = [i for i in build_indices if failed_step_index is not None and entries[i].step_index <= failed_step_index]
    last_reached = max(reached, default=build_indices[0])
    end = _find_first_unsupported_step(entries, last_reached + 1, failed_step_index is not None)
    recipe = _assemble_recipe(entries, end, build_indices, last_reached, environment)

    # A configuration failure is only repaired once something compiles, so the first compile step is always kept.
    first_compile = next((i for i in build_indices if entries[i].kinds & COMPILE_KINDS), last_reached)
    last_required = max(last_reached, first_compile)
    has_unreached_builds = any(last_required < i < end for i in build_indices)
    if find_failing_step and has_unreached_builds and (failing_index := find_failing_step(recipe)) is not None:
        entry_index = [i for i, entry in enumerate(entries) if entry.step.script][failing_index]
        if entry_index > last_required:
            recipe = _assemble_recipe(entries, entry_index, build_indices, last_reached, environment)
    return recipe.replace(steps=(*recipe.steps, *checks))


def _separate_checks(
    entries: list[EvaluatedStep], failed_step_index: int | None
) -> tuple[list[EvaluatedStep], list[Step]]:
    """Return the entries without the format and lint steps, and those steps, which run on each patch after the build.

    A check that installs its own tool also stays in place as an optional step, because checks run offline.
    """
    others, checks = [], []
    for entry in entries:
        is_build = entry.kinds & (BUILD_KINDS | COMPILE_KINDS) or entry.step_index == failed_step_index
        if is_build or not (entry.step.script and entry.kinds & CommandKind.LINT):
            others.append(entry)
            continue
        checks.append(entry.step.replace(phase="check"))
        if entry.kinds & CommandKind.INSTALL:
            others.append(replace(entry, step=entry.step.replace(continue_on_error=True), kinds=CommandKind.INSTALL))
    return others, checks


def _assemble_recipe(
    entries: list[EvaluatedStep], end: int, build_indices: list[int], last_reached: int, environment: Environment
) -> Recipe:
    steps = tuple(_assign_phases(entries[:end], [i for i in build_indices if i < end], last_reached))
    notes = [entry.note for entry in entries[:end] if entry.note]
    later_steps = (entry.step for entry in entries[end:] if entry.kinds & (BUILD_KINDS | TEST_KINDS))
    if omitted := [step.name for step in later_steps if step.script]:
        notes.append(f"Omitted later steps that cannot run in the sandbox: {', '.join(omitted)}.")
    return Recipe(environment=environment, steps=steps, origin="workflow", notes=tuple(dict.fromkeys(notes)))


def _find_build_steps(entries: list[EvaluatedStep], failed_step_index: int | None) -> list[int]:
    """Return the indices of the steps that configure or compile. The step that failed in CI is always included."""
    build_indices, compiled = [], False
    for i, entry in enumerate(entries):
        if entry.step.script and (entry.kinds & BUILD_KINDS or (entry.kinds & CommandKind.CHECK and not compiled)):
            build_indices.append(i)
            compiled |= bool(entry.kinds & COMPILE_KINDS)
    if failed_step_index is None:
        return build_indices if compiled else []
    failed_entries = [i for i, item in enumerate(entries) if item.step_index == failed_step_index and item.step.script]
    failed_builds = [i for i in failed_entries if entries[i].kinds & (BUILD_KINDS | CommandKind.CHECK)]
    failed_builds = failed_builds or [i for i in failed_entries if not entries[i].kinds & CommandKind.NEEDS_RUNNER]
    return sorted({*build_indices, *failed_builds}) if failed_builds else []


def _find_first_unsupported_step(entries: list[EvaluatedStep], start: int, has_failed_step: bool) -> int:
    """Return the index at which the recipe ends. A step that needs the runner would fail for every patch."""
    for i in range(start, len(entries)):
        compiled = has_failed_step or any(entry.kinds & COMPILE_KINDS for entry in entries[:i])
        if compiled and entries[i].kinds & CommandKind.NEEDS_RUNNER and not entries[i].kinds & CommandKind.PUBLISH:
            return i
    return len(entries)


def _assign_phases(entries: list[EvaluatedStep], build_indices: list[int], last_reached: int) -> Iterator[Step]:
    """A non-build step may fail if it comes after `last_reached`, or if the sandbox is the likely cause."""
    later_indices = range(build_indices[0], len(entries))
    test_indices = [i for i in later_indices if entries[i].kinds & TEST_KINDS and i not in build_indices]
    for i, entry in enumerate(entries[: max(build_indices + test_indices) + 1]):
        if not entry.step.script:
            continue
        if i > build_indices[-1] and entry.kinds & CommandKind.INSTALL:  # tests run offline
            return
        is_test = i in test_indices or i > build_indices[-1]
        is_optional = not is_test and (i > last_reached or entry.kinds & (CommandKind.NEEDS_RUNNER | TEST_KINDS))
        yield entry.step.replace(
            phase="setup" if i < build_indices[0] else "test" if is_test else "build",
            runs_tests=i in build_indices and bool(entry.kinds & TEST_KINDS or not entry.kinds & BUILD_KINDS),
            continue_on_error=i not in build_indices and (entry.step.continue_on_error or bool(is_optional)),
        )
