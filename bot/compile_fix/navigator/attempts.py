"""Runs each candidate recipe in a new sandbox, and records its result."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from shlex import quote

from compile_fix import diagnostics, log
from compile_fix.agent import Session, truncate_middle
from compile_fix.analysis.file_types import is_auxiliary_path
from compile_fix.navigator.detection import list_used_systems
from compile_fix.records import Build, Environment, Recipe, Source
from compile_fix.registry import FILE_TYPES
from compile_fix.source.tree import Tree
from compile_fix.workspace import SetupError, Workspace, packages

MAX_INSTALL_ROUNDS = 40  # some tools report one missing dependency per run
# Either threshold suffices, because other platforms and optional parts can be most of a project's code.
MIN_COMPILED_FRACTION = 0.3
MIN_COMPILED_FILES = 30


@dataclass(frozen=True, eq=False)
class BuildAttempt:
    workspace: Workspace
    recipe: Recipe
    build: Build

    @cached_property
    def compiled_sources(self) -> set[str]:
        inputs = {path for call in self.build.invocations if call.status == 0 for path in call.inputs}
        return {path for path in inputs if FILE_TYPES.is_compilation_unit(path) and self.workspace.tree.exists(path)}

    @property
    def is_built(self) -> bool:
        """A model could copy an existing program, so its recipe must also compile a source file."""
        if self.recipe.origin == "model":
            is_compiled = self.compiled_sources or self._uses_package_manager
            return self.build.ok and bool(self.build.artifacts and is_compiled)
        requirements = {system.requires_artifacts for system in list_used_systems(*self.recipe.commands)}
        return self.build.ok and (bool(self.build.artifacts) or requirements == {False})

    @property
    def _uses_package_manager(self) -> bool:
        """The compilers that a package manager runs are not traced."""
        return any(system.manages_packages for system in list_used_systems(*self.recipe.commands))

    @property
    def artifacts(self) -> tuple[str, ...]:
        """Main artifacts first. An archive is often only an intermediate output."""
        archives = {call.output for call in self.build.invocations if call.kind == "archive"}
        paths = sorted(self.build.artifacts, key=lambda path: (is_auxiliary_path(path), path in archives, len(path)))
        return tuple(paths)

    @cached_property
    def compiled_fraction(self) -> float:
        return len(self._main_sources & self.compiled_sources) / len(self._main_sources) if self._main_sources else 1

    @cached_property
    def _main_sources(self) -> set[str]:
        sources = filter(FILE_TYPES.is_compilation_unit, self.workspace.tree.files)
        return {path for path in sources if not is_auxiliary_path(path)}

    @property
    def is_complete(self) -> bool:
        """Whether it built the project's main artifacts, and not only a tool or a test."""
        # A compiler that is called by an absolute path is not traced either.
        is_untraced = self._uses_package_manager or not has_compiler_call(self.build)
        compiled_count = len(self.compiled_sources & self._main_sources)
        has_compiled_enough = self.compiled_fraction >= MIN_COMPILED_FRACTION or compiled_count >= MIN_COMPILED_FILES
        return self.is_built and (is_untraced or has_compiled_enough)

    @property
    def failure_summary(self) -> str:
        if self.build.status == "timed_out":
            return "the build timed out"
        if self.build.ok:
            return f"the build {'compiled no source file' if self.artifacts else 'produced no executable or library'}"
        if self.build.diagnostics:
            return diagnostics.format_headline(self.build.diagnostics[0]).partition(". ")[0]
        return truncate_middle(self.build.log.strip().rpartition("\n")[2], 200) or "the build failed with no output"

    @property
    def report(self) -> str:
        """The result, for a model."""
        if self.is_built:
            artifacts = truncate_middle(" ".join(self.artifacts), 500)
            return f"Compiled {self.compiled_fraction:.0%} of the source files, and built {artifacts}."
        errors = diagnostics.format_diagnostics(self.build.diagnostics, 2000) or self.failure_summary
        return f"{errors}\nEnd of the log:\n{self.build.log[-800:].strip()}".strip()


def has_compiler_call(build: Build) -> bool:
    return any(call.kind in ("compile", "link") for call in build.invocations)


class RecipeRunner:
    """Keeps the sandboxes of successful attempts open for their artifacts, and the latest one for inspection."""

    def __init__(
        self, session: Session, tree: Tree, source: Source, environment: Environment, exit_stack: ExitStack
    ) -> None:
        self.session, self.tree, self.source, self.environment = session, tree, source, environment
        self.attempts: list[BuildAttempt] = []
        # Later attempts are forked from this workspace, which has the packages that earlier ones needed.
        base_workspace = Workspace(tree, Recipe(environment=environment), session.deadline)
        self.base_workspace = exit_stack.enter_context(base_workspace)
        self._latest_workspace: Workspace | None = None
        self._successful_stack = exit_stack.enter_context(ExitStack())
        self._latest_stack = exit_stack.enter_context(ExitStack())

    @property
    def best_attempt(self) -> BuildAttempt | None:
        return max(
            self.attempts,
            key=lambda attempt: (attempt.is_built, attempt.compiled_fraction, len(attempt.compiled_sources)),
            default=None,
        )

    def run_recipe(self, recipe: Recipe) -> BuildAttempt:
        log.info("trying", origin=recipe.origin, commands="; ".join(recipe.commands))
        self._latest_stack.close()
        workspace, self._latest_workspace = self.base_workspace, None
        try:
            workspace = self._latest_workspace = self._latest_stack.enter_context(self._create_workspace(recipe))
            build = self._install_and_build(workspace, recipe.packages)
        except SetupError as error:
            build = Build(status="failed", log=str(error))
        attempt = BuildAttempt(workspace, recipe.replace(packages=workspace.recipe.packages), build)
        if recipe.origin in ("detected", "docs"):
            self.base_workspace = workspace
        if attempt.is_built:
            self._successful_stack.push(self._latest_stack.pop_all())
        self.attempts.append(attempt)
        arguments = {"origin": recipe.origin, "commands": recipe.commands, "packages": list(attempt.recipe.packages)}
        self.session.episode.main_transcript.record_scripted_step("build", arguments, attempt.report)
        return attempt

    def get_latest_workspace(self) -> Workspace:
        """Return the latest attempt's workspace. Commands that run there do not affect other attempts."""
        if self._latest_workspace is None:
            self._latest_workspace = self._latest_stack.enter_context(self.base_workspace.fork(steps=()))
        return self._latest_workspace

    def _create_workspace(self, recipe: Recipe) -> Workspace:
        if recipe.origin == "workflow":  # it has its own setup steps
            return Workspace(self.tree, recipe, self.session.deadline)
        return self.base_workspace.fork(steps=recipe.steps, offline=recipe.origin == "model" and not self.source.public)

    def _install_and_build(self, workspace: Workspace, required_packages: Sequence[str]) -> Build:
        """Installing packages starts a new sandbox, so the returned build is always a clean one."""
        new_packages = [name for name in required_packages if name not in workspace.recipe.packages]
        if new_packages and not (result := workspace.install_packages(new_packages)).ok:
            return Build(status="failed", log=result.output)
        build = workspace.run_build()
        for _ in range(0 if "packages" in self.session.settings.without else MAX_INSTALL_ROUNDS):
            if build.ok or not packages.install_missing_packages(workspace, build):
                break
            build = workspace.run_build()
        return build.replace(artifacts=(*build.artifacts, *_find_other_artifacts(workspace))) if build.ok else build


def _find_other_artifacts(workspace: Workspace) -> list[str]:
    """Return the new files that match the `artifact_globs` of the build systems that the recipe uses."""
    systems = list_used_systems(*workspace.recipe.commands)
    if not (tests := _format_path_tests(glob for system in systems for glob in system.artifact_globs)):
        return []
    prune = _format_path_tests(glob for system in systems for glob in system.traits.intermediate_globs)
    script = f"find . \\( -name .git -o {prune or '-false'} \\) -prune -o -type f \\( {tests} \\) -print"
    lines = workspace.run_script(script).output.splitlines()
    return sorted(line[2:] for line in lines if line.startswith("./") and not workspace.tree.exists(line[2:]))


def _format_path_tests(globs: Iterable[str]) -> str:
    return " -o ".join(f"-path {quote(f'./{glob}')}" for glob in globs)
