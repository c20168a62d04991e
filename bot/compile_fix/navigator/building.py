"""`compile-fix build`: runs the detected recipes, then a model's, and reports the result."""

from contextlib import ExitStack
from pathlib import Path

from compile_fix import diagnostics
from compile_fix.agent import Session
from compile_fix.analysis.file_types import is_auxiliary_path
from compile_fix.errors import AgentStoppedError, InvalidInputError
from compile_fix.navigator import dockerfile, report
from compile_fix.navigator.attempts import BuildAttempt, RecipeRunner
from compile_fix.navigator.build_agent import request_recipes
from compile_fix.navigator.candidates import detect_recipes
from compile_fix.navigator.instructions import can_use_model
from compile_fix.navigator.workarounds import apply_next_workaround
from compile_fix.records import Build, Candidate, Environment, ExitCause, Outcome, Result, Task
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.workspace import packages


def discover_and_build(session: Session, snapshot: Snapshot, environment: Environment, output: Path | None) -> Result:
    if output:
        _validate_output_directory(output)
    tree, start = snapshot.create_tree(), snapshot.subdirectory
    with ExitStack() as exit_stack:
        runner = RecipeRunner(session, tree, snapshot.source, environment, exit_stack)
        _run_detected_recipes(runner, start)
        exit_cause, stop_reason = ExitCause.GAVE_UP, ""
        if not any(attempt.is_complete for attempt in runner.attempts) and can_use_model(session, tree, environment):
            try:
                stop_reason = request_recipes(runner, start)
            except AgentStoppedError as error:
                exit_cause, stop_reason = error.exit_cause or exit_cause, str(error)

        best = runner.best_attempt
        if best and best.is_built:
            if output:
                _write_output(best, output)
            result = Result(outcome=Outcome.BUILT, message=report.format_success(best, start), artifacts=best.artifacts)
            exit_cause = ExitCause.SUBMITTED
        else:
            result = Result(outcome=Outcome.UNBUILT, message=report.format_failure(runner, snapshot, stop_reason))
        result = result.replace(exit_cause=exit_cause)
        if not best:
            return result
        recipe, errors = best.recipe, best.build.diagnostics
        return result.replace(
            task=Task(source=snapshot.source, recipe=recipe, diagnostics=errors),
            candidate=Candidate(patch=b"", recipe=recipe, author="model" if recipe.origin == "model" else "fixer"),
            break_cause=diagnostics.infer_break_cause(errors) if errors else None,
            toolchain=best.workspace.toolchain,
        )


def _run_detected_recipes(runner: RecipeRunner, start: str) -> None:
    """Stop at the first recipe that builds the main artifacts."""
    can_install = "packages" not in runner.session.settings.without

    def retry_with_documented_packages(attempt: BuildAttempt) -> BuildAttempt:
        """Install every library that the repository documents, at most once, for errors that name no dependency."""
        nonlocal can_install
        libraries = packages.find_documented_packages(runner.base_workspace) if can_install else []
        can_install = False
        recipe = attempt.recipe.replace(packages=(*attempt.recipe.packages, *libraries))
        retry = runner.run_recipe(recipe) if libraries else attempt
        return retry if retry.recipe.packages == recipe.packages else attempt  # else the installation failed

    for candidate in detect_recipes(runner.session, runner.tree, runner.environment, start):
        attempt = runner.run_recipe(candidate)
        if _has_error_in_main_source(attempt.build):
            attempt = retry_with_documented_packages(attempt)
        while not attempt.build.ok and (recipe := apply_next_workaround(runner.tree, attempt.recipe, attempt.build)):
            attempt = runner.run_recipe(recipe)
        if attempt.is_complete:
            return
    if (best := runner.best_attempt) and not best.build.ok:
        retry_with_documented_packages(best)


def _has_error_in_main_source(build: Build) -> bool:
    errors = (error for error in build.diagnostics if error.tool in ("compiler", "linker") and not error.warning_option)
    return any(not is_auxiliary_path(error.translation_unit or error.file) for error in errors)


def _validate_output_directory(output: Path) -> None:
    existing = output / "Dockerfile"
    if output.is_file() or (existing.is_file() and not existing.read_bytes().startswith(dockerfile.HEADER.encode())):
        raise InvalidInputError(
            f"--output {output} is a file, or contains a Dockerfile that compile-fix did not write. "
            "Specify another directory."
        )


def _write_output(attempt: BuildAttempt, output: Path) -> None:
    try:
        output.mkdir(parents=True, exist_ok=True)
        attempt.workspace.copy_artifacts(attempt.build.artifacts, output)
        (output / "Dockerfile").write_text(dockerfile.format_dockerfile(attempt.recipe), encoding="utf-8")
    except OSError as error:
        raise InvalidInputError(f"The build succeeded, but writing to {output} failed: {error.strerror}.") from None
