"""Finds a recipe that reproduces the failure. No patch is sought until the sandbox shows the errors that CI showed."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from compile_fix.agent import Session, truncate_middle
from compile_fix.analysis.build_steps import DetectedBuild
from compile_fix.diagnostics import format_headline, infer_break_cause, is_network_failure, is_same_failure, parse_log
from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.navigator.attempts import has_compiler_call
from compile_fix.navigator.candidates import discover_recipes
from compile_fix.navigator.detection import add_fetch_steps, detect_builds
from compile_fix.outcomes import describe_first_error
from compile_fix.records import BreakCause, Build, Diagnostic, DiagnosticKind, Environment, ExitCause, Recipe, Step
from compile_fix.registry import BUILD_SYSTEMS, FILE_TYPES
from compile_fix.sandbox.monitor import output_observer
from compile_fix.snapshot.omissions import describe_unfetched_files
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.source.tree import Tree
from compile_fix.workspace import SetupError, Workspace, choose_environment

type LogObserver = Callable[[Workspace, str], None]  # called at intervals with the output of a running build

MAX_RECIPES = 4
MAX_STORED_LOG_CHARACTERS = 8000
ENVIRONMENT_ADVICE = "Set `image` or `build` to match the failed job."


def list_candidate_recipes(
    session: Session, snapshot: Snapshot, job_recipes: Iterable[Recipe] | None, environment: Environment | None
) -> Iterable[Recipe]:
    """Return the recipe of `--build`, or else `job_recipes` followed by the navigator's."""
    environment = environment or choose_environment(session.settings)
    if job_recipes is None and (command := session.settings.build):
        return [Recipe(environment=environment, steps=(Step(script=command, directory=snapshot.subdirectory),))]
    if known_recipes := list(job_recipes or ()):
        session = replace(session, model=None)  # if the job's steps do not reproduce it, the environment differs
    discovered = discover_recipes(session, snapshot.create_tree(), environment, snapshot.subdirectory)
    return islice(chain(known_recipes, discovered), MAX_RECIPES)


@contextmanager
def reproduce_failure(
    session: Session,
    snapshot: Snapshot,
    recipes: Iterable[Recipe],
    expected: Sequence[Diagnostic] = (),
    observe_log: LogObserver = lambda *_: None,
) -> Iterator[tuple[Workspace, Build]]:
    """Yield the workspace and the build of the chosen recipe, with `snapshot` narrowed to that build's failure."""
    with ExitStack() as resources:
        workspace, build = _choose_recipe(session, snapshot, recipes, expected, observe_log, resources)
        if build.ok and workspace.recipe.origin == "detected" and not expected:
            workspace, build = _find_broken_alternative(snapshot, workspace, resources) or (workspace, build)
        workspace.fill_cache()
        snapshot.restrict_untracked_files(build)
        if build.diagnostics and (base := snapshot.find_base_for_error(build.diagnostics[0])):
            snapshot.set_base(base)
        yield workspace, build


def _choose_recipe(
    session: Session,
    snapshot: Snapshot,
    recipes: Iterable[Recipe],
    expected: Sequence[Diagnostic],
    observe_log: LogObserver,
    resources: ExitStack,
) -> tuple[Workspace, Build]:
    """Return the first recipe whose build is conclusive, or else the first that ran."""
    first_result, setup_error = None, None
    for recipe in recipes:
        if recipe.origin == "model" and not snapshot.source.public:
            recipe = recipe.replace(offline=True)
        try:
            tree = snapshot.create_tree()
            recipe = add_fetch_steps(recipe, tree, snapshot.subdirectory)
            workspace = resources.enter_context(_create_workspace(session, tree, recipe))
        except SetupError as error:
            setup_error = setup_error or error
            continue
        workspace.prestart_sandbox(start_own=True)  # for the judge
        with output_observer.set(partial(observe_log, workspace)):
            build = workspace.run_build()
        if build.status == "timed_out":
            message = f"The build was stopped because {build.termination_reason}."
            raise InfrastructureError(message, ExitCause.SANDBOX_FAULT)
        if first_result and recipe.origin == "model" and build.ok and not expected:
            if first_result[1].diagnostics:  # a missing dependency, which the solver installs and reports
                break
            if not has_compiler_call(build):
                raise InvalidInputError(
                    f"The detected build fails. {describe_first_error(first_result[1])} `{'; '.join(recipe.commands)}` "
                    "passes, but may not check the source. Specify the build command with --build."
                )
        if recipe.origin == "user" or _is_conclusive(recipe, build, expected):
            return workspace, build
        session.prefetched_replies.clear()
        first_result = first_result or (workspace, build)
    if first_result:
        return first_result
    message = f"No build system was detected in {snapshot.root}. Specify the build command with --build."
    raise setup_error or InvalidInputError(message)


def _create_workspace(session: Session, tree: Tree, recipe: Recipe) -> Workspace:
    """A set-up step that fails on a manifest or a lockfile becomes a build step, as do the set-up steps after it."""
    try:
        return Workspace(tree, recipe, session.deadline)
    except SetupError as error:
        if not any(map(_is_manifest_error, parse_log(error.output))):
            raise
        index = recipe.steps.index(error.step)
    later_steps = (step.replace(phase="build") if step.phase == "setup" else step for step in recipe.steps[index:])
    return Workspace(tree, recipe.replace(steps=(*recipe.steps[:index], *later_steps)), session.deadline)


def _is_manifest_error(error: Diagnostic) -> bool:
    """Return whether a package manager reports a stale lockfile or conflicting versions."""
    is_package_manager = any(system.manages_packages and system.name == error.tool for system in BUILD_SYSTEMS)
    return is_package_manager and error.kind in (DiagnosticKind.STALE_LOCKFILE, DiagnosticKind.BUILD_CONFIG)


def _is_conclusive(recipe: Recipe, build: Build, expected: Sequence[Diagnostic]) -> bool:
    """Return whether `build` shows the state of the source, rather than a problem of `recipe`."""
    if expected:
        replayed_compilation = recipe.origin == "workflow" and bool(build.invocations)
        return replayed_compilation or is_same_failure(expected, build.diagnostics)
    lacks_dependency = infer_break_cause(build.diagnostics) is BreakCause.MISSING_DEPENDENCY
    return build.ok or (bool(build.diagnostics) and not lacks_dependency)


def _find_broken_alternative(
    snapshot: Snapshot, passing: Workspace, resources: ExitStack
) -> tuple[Workspace, Build] | None:
    """Return another build system of the project that a recent change broke. An older failure is ignored."""
    for alternative in islice(_list_alternative_builds(snapshot, passing.recipe), MAX_RECIPES):
        recipe = passing.recipe.replace(steps=tuple(Step(script=script) for script in alternative.scripts))
        with ExitStack() as attempt:
            workspace = attempt.enter_context(Workspace(snapshot.create_tree(), recipe, passing.deadline))
            build = workspace.run_build()
            if not build.ok and _is_conclusive(recipe, build, ()) and _is_recent_failure(snapshot, workspace, build):
                resources.push(attempt.pop_all())
                return workspace, build
    return None


def _list_alternative_builds(snapshot: Snapshot, passing: Recipe) -> Iterator[DetectedBuild]:
    """Yield the best build of each other tool and directory, including tools whose manifests are in any directory."""
    if not snapshot.source.base:
        return
    tree = snapshot.create_tree()
    builds = detect_builds(tree, snapshot.subdirectory)
    covered = {(build.tool, build.directory) for build in builds if set(build.scripts) <= set(passing.commands)}
    detected_tools, outermost_directories = {build.tool for build in builds}, dict[str, str]()
    for path in sorted(tree.files, key=lambda path: path.count("/")):
        if (system := FILE_TYPES.find_build_system(path)) and system.name not in detected_tools:
            outermost_directories.setdefault(system.name, posixpath.dirname(path) or ".")
    builds += (build for directory in outermost_directories.values() for build in detect_builds(tree, directory))
    for build in builds:
        if (build.tool, build.directory) not in covered and not build.is_script:
            covered.add((build.tool, build.directory))
            yield build


def _is_recent_failure(snapshot: Snapshot, workspace: Workspace, build: Build) -> bool:
    if not (base := snapshot.find_base_for_error(build.diagnostics[0])):
        return False
    snapshot.set_base(base)
    return not is_same_failure(build.diagnostics, _list_last_green_errors(snapshot, workspace))


def _list_last_green_errors(snapshot: Snapshot, workspace: Workspace) -> Sequence[Diagnostic]:
    if not (tree := snapshot.create_last_green_tree()):
        return ()
    with workspace.fork(tree=tree) as fork:
        return fork.run_build().diagnostics


def describe_mismatch(snapshot: Snapshot, workspace: Workspace, build: Build, expected: Sequence[Diagnostic]) -> str:
    """Return why the failure of `build` is not the one to repair, or "" if it is."""
    if reason := describe_unfetched_files(snapshot, build.diagnostics):
        return reason
    has_compiler_error = any(error.tool == "compiler" for error in build.diagnostics)
    if not build.ok and is_network_failure(build.log) and not has_compiler_error:
        return f"A download failed in the sandbox; try again when it is available. {describe_first_error(build)}"
    if not expected:
        return ""
    if not is_same_failure(expected, build.diagnostics):
        actual = "passes" if build.ok else f"fails differently: {describe_first_error(build).removesuffix('.')}"
        ci_error = format_headline(expected[0])
        return f"CI showed `{ci_error}`, but in {workspace.toolchain} the build {actual}. {ENVIRONMENT_ADVICE}"

    # A keep-going build reports more errors than CI did. They are suspect only if the last green commit has them too.
    symbols = {error.symbol for error in expected} - {""}
    other_errors = (error for error in build.diagnostics if error.symbol not in symbols)
    extra_errors = [error for error in other_errors if not is_same_failure(expected, [error])]
    old_errors = _list_last_green_errors(snapshot, workspace) if extra_errors else ()
    if is_same_failure(extra_errors, old_errors) and not is_same_failure(expected, old_errors):
        old_error = format_headline(old_errors[0])
        return f"The last good commit fails in {workspace.toolchain} too: `{old_error}`. {ENVIRONMENT_ADVICE}"
    return ""


def record_build_output(session: Session, recipe: Recipe, build: Build) -> None:
    """Store the output of a build that did not reproduce the failure in the trajectory."""
    output = truncate_middle(build.log, MAX_STORED_LOG_CHARACTERS)
    session.episode.main_transcript.record_scripted_step("build", {"commands": recipe.commands}, output)
