"""Regenerates lockfiles with the project's own package manager, in a sandbox where no model has acted."""

import fnmatch
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import PurePosixPath

from compile_fix import log
from compile_fix.agent import truncate_middle
from compile_fix.analysis.build_steps import SourceDirectory
from compile_fix.analysis.dependencies import LockfileUpdate
from compile_fix.analysis.fix_context import Fix, format_name_list
from compile_fix.dependencies.installation import install_dependencies
from compile_fix.dependencies.versions import parse_edited_versions, parse_versions
from compile_fix.errors import InvalidInputError
from compile_fix.records import BreakCause, Build, DiagnosticKind, Task
from compile_fix.registry import FILE_TYPES
from compile_fix.source.patches import get_file_path, parse_patch, validate_path
from compile_fix.source.tree import SourceFile, Tree
from compile_fix.workspace import Workspace

MAX_UPDATES = 8
MAX_OUTPUT_CHARACTERS = 1200
_DOWNLOAD_HOST = re.compile(rb"""(?:resolved"?:?|tarball:|(?:source|registry|url) =) "?[\w+]+://([^/"\s]+)""")
_VERSION = re.compile(rb"""(?:(?<=["' ])[<>=^~v]*|[<>=~]=|(?<=version>))\d+(?:\.[\dx*]+)*(?:-[\w.]+)?(?=["'\s,<])""")


class LockfileGenerator:
    def __init__(self, task: Task, workspace: Workspace, protected_globs: tuple[str, ...] = ()) -> None:
        self._task, self._workspace, self._protected_globs = task, workspace, protected_globs
        self._outputs: dict[str, SourceFile | None] = {}
        self._manifest_edits: dict[str, SourceFile | None] = {}  # those that `_outputs` reflect

    @property
    def generated_edits(self) -> dict[str, SourceFile | None]:
        """The generated files that nothing has edited since."""
        edits = self._workspace.tree.edits
        return {path: file for path, file in self._outputs.items() if path in edits and edits[path] == file}

    def repair_stale_lockfiles(self, build: Build) -> Fix | None:
        """Update `workspace.tree` if `build` reports a stale lockfile."""
        errors = [error for error in build.diagnostics if error.kind is DiagnosticKind.STALE_LOCKFILE]
        unpatched = self._workspace.tree.copy()
        symbols = [error.symbol for error in errors if error.symbol]
        for updates in filter(None, self._list_updates(unpatched, symbols) if errors else ()):
            with self._workspace.fork(tree=unpatched.copy(), offline=False) as fork:
                try:
                    self._apply_outputs(self._run_updates(fork, updates))
                except InvalidInputError as error:
                    log.warning("the lockfile was not updated", reason=str(error))
            if self._outputs:
                break
        else:
            return None
        names = format_name_list("vendor/" if FILE_TYPES.is_vendored(path) else path for path in self._outputs)
        explanation = f"The dependencies changed, but not {names}. The package manager regenerated it."
        is_proven = not self._adds_dependency(unpatched)
        return Fix((), BreakCause.STALE_LOCKFILE, explanation, tuple(errors), is_proven=is_proven)

    def follow_manifest_edits(self, build: Build, review_edits: Callable[[Tree], None]) -> bool:
        """Regenerate the lockfiles and install the dependencies that a model's edits to manifests declare.

        An edit of more than versions could fetch or run anything, so `review_edits` sees it first. Return whether
        anything was installed. Raise `InvalidInputError` if the review or the package manager refuses the edits.
        """
        tree = Tree(self._workspace.tree.base, self._select_manifest_edits())
        if tree.edits == self._manifest_edits:
            return False
        names = [name for path in tree.edits for name in _list_changed_names(tree, path)]
        if not all(_changes_only_versions(tree, path) for path in tree.edits):
            is_stale = any(error.kind is DiagnosticKind.STALE_LOCKFILE for error in build.diagnostics)
            if not is_stale and not names:
                return False
            review_edits(tree)
        paths = [*self._manifest_edits, *tree.edits, *self.generated_edits]
        with self._workspace.fork(tree=tree.copy(), offline=False) as fork:
            outputs = self._run_updates(fork, self._list_updates(tree, names)[0])
            if failure := install_dependencies(fork, [*outputs, *paths], fork.recipe.steps):
                raise InvalidInputError(f"The installation failed:\n{truncate_middle(failure, MAX_OUTPUT_CHARACTERS)}")
            self._workspace.replace_image(fork)
        for path in self.generated_edits:
            del self._workspace.tree.edits[path]
        self._apply_outputs(outputs)
        self._outputs = {path: file for path, file in outputs.items() if path not in tree.edits}  # guards see the rest
        self._manifest_edits = self._select_manifest_edits()
        return True

    def _select_manifest_edits(self) -> dict[str, SourceFile | None]:
        generated_paths = self.generated_edits.keys()
        return {
            path: file
            for path, file in self._workspace.tree.edits.items()
            if FILE_TYPES.is_manifest(path) and FILE_TYPES.find_package_manager(path) and path not in generated_paths
        }

    def _run_updates(self, fork: Workspace, updates: list[LockfileUpdate]) -> dict[str, SourceFile | None]:
        """Run the package managers in `fork`, apply their outputs to its tree if they are valid, and return them."""
        outputs = {path: file for update in updates for path, file in _run_update(fork, update).items()}
        self._validate_outputs(fork.tree, outputs)
        for path, file in outputs.items():
            fork.tree.set_file(path, file)
        return outputs

    def _apply_outputs(self, outputs: dict[str, SourceFile | None]) -> None:
        for path, file in outputs.items():
            self._workspace.tree.set_file(path, file)
        self._outputs = outputs

    def _list_updates(self, tree: Tree, names: list[str]) -> tuple[list[LockfileUpdate], list[LockfileUpdate]]:
        """Return the updates of the projects that contain a changed manifest or an error, and those of the others."""
        changed_paths = map(get_file_path, parse_patch(self._task.breaking_diff))
        paths = [*tree.edits, *filter(FILE_TYPES.find_package_manager, changed_paths)]
        paths += (error.file for error in self._task.diagnostics)
        directories = {str(parent) for path in paths for parent in PurePosixPath(path).parents}
        projects = dict.fromkeys(
            (posixpath.dirname(path) or ".", system)
            for path in tree.files
            if (system := FILE_TYPES.find_package_manager(path)) and not FILE_TYPES.is_vendored(path)
        )
        steps = (
            system.get_lockfile_update_step(SourceDirectory.from_tree(tree, directory), names)
            for directory, system in sorted(projects, key=lambda project: project[0] not in directories)
        )
        updates = list(islice(filter(None, steps), MAX_UPDATES))
        nearest = [update for update in updates if update.step.directory in directories]
        return nearest, updates[len(nearest) :]

    def _validate_outputs(self, tree: Tree, outputs: Mapping[str, SourceFile | None]) -> None:
        for path, file in outputs.items():
            validate_path(path, self._protected_globs)
            if not file or FILE_TYPES.is_vendored(path):
                continue
            old_data = tree.read_bytes(path) if tree.exists(path) else b""
            old_hosts = set(_DOWNLOAD_HOST.findall(old_data))
            for host in set(_DOWNLOAD_HOST.findall(file.data)) - old_hosts:
                is_declared = tree.search_lines(host.decode("latin-1"), fixed=True, globs=FILE_TYPES.manifest_globs)
                if re.search(rb":.*@", host) or (old_hosts and not is_declared):
                    raise InvalidInputError(f"{path} would contain a credential or a new download host.")
            versions = parse_versions(path, file.data)
            for change in self._task.upgrades:
                if change.file == path and versions.get(change.name) == {change.old}:
                    raise InvalidInputError(f"{path} would undo the upgrade of {change.name} to {change.new}.")

    def _adds_dependency(self, tree: Tree) -> bool:
        """Return whether a generated manifest names a package that no manifest did, as a mistyped import causes."""
        return any(
            not tree.search_lines(name, fixed=True, globs=FILE_TYPES.manifest_globs)
            for path, file in self._outputs.items()
            if file and FILE_TYPES.is_manifest(path) and not FILE_TYPES.is_vendored(path)
            for name in parse_versions(path, file.data)
        )


def _list_changed_names(tree: Tree, path: str) -> set[str]:
    """Return the dependencies that the edit of `path` adds, removes or gives another version."""
    old, new = parse_edited_versions(tree, path)
    return {name for name in old | new if old.get(name) != new.get(name)}


def _changes_only_versions(tree: Tree, path: str) -> bool:
    old, new = parse_edited_versions(tree, path)
    old_data, file = tree.read_original(path) or b"", tree.get_file(path)
    return file is not None and old.keys() == new.keys() and _VERSION.sub(b"", file.data) == _VERSION.sub(b"", old_data)


def _run_update(workspace: Workspace, update: LockfileUpdate) -> dict[str, SourceFile | None]:
    """Return the files that `update` may write and did change, with None for a deleted one."""
    tree, directory = workspace.tree, update.step.directory
    log.info("updating a lockfile", directory=directory)
    if not (result := workspace.run_like_build(update.step)).ok:
        raise InvalidInputError(f"The lockfile update failed:\n{truncate_middle(result.output, MAX_OUTPUT_CHARACTERS)}")
    expression = " -o ".join(f"-path {shlex.quote(f'./{glob}')}" for glob in update.output_globs)
    files = workspace.read_files(directory, ".", rf"\( {expression} \)")
    new = {posixpath.normpath(f"{directory}/{path}"): data for path, data in files.items()}
    globs = [posixpath.normpath(f"{directory}/{glob}") for glob in update.output_globs]
    old = {path: tree.get_file(path) for glob in globs for path in fnmatch.filter(tree.files, glob)}
    outputs: dict[str, SourceFile | None] = dict.fromkeys(old.keys() - new.keys())
    for path, data in new.items():
        if not (file := old.get(path)) or file.data != data:
            outputs[path] = SourceFile(data, bool(file and file.executable))
    return outputs
