"""A read-only copy of the dependencies that a build's errors involve."""

import html
import io
import posixpath
import re
import shlex
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, filterfalse, islice
from pathlib import Path
from tempfile import mkdtemp

from compile_fix.analysis.breaking_change import BreakingChange
from compile_fix.analysis.dependencies import Dependency, InstalledPackage
from compile_fix.analysis.file_types import is_test_file
from compile_fix.analysis.identifiers import get_import_stem, get_last_component
from compile_fix.analysis.symbol_index import SymbolIndex
from compile_fix.dependencies import installation
from compile_fix.dependencies.api_excerpts import RELEASE_NOTE_GLOBS, ApiQuery, format_api_excerpts, list_changed_names
from compile_fix.dependencies.versions import parse_edited_versions
from compile_fix.records import Build, Diagnostic, DiagnosticKind, Task, VersionChange
from compile_fix.registry import FILE_TYPES, LANGUAGES
from compile_fix.source.tree import BaseTree, SourceFile, Tree, write_files
from compile_fix.workspace import Workspace

MAX_PACKAGES = 5
MAX_LOOKUPS = 8
MAX_ERROR_FILES = 5
MAX_CHANGED_CALLS = 3
MAX_CALLER_FILES = 100
MAX_FILE_BYTES = 2**20
MAX_SHOWN_DIFF_BYTES = 5000  # prompts truncate a longer diff


class DependencySource:
    """`load_packages` must run before a model acts in the workspace, so that no model can alter what a review sees."""

    def __init__(self, task: Task, workspace: Workspace) -> None:
        self.tree: Tree | None = None  # its paths start with "@deps/"
        self.old_tree: Tree | None = None  # the versions before the upgrade, below "@old/"
        self._versions: list[str] = []  # of the installed packages and tools
        self._changed_calls: dict[str, str] = {}  # by name, a call whose meaning may change without an error
        self._task, self._workspace, self._is_loaded = task, workspace, False

    @property
    def is_migration(self) -> bool:
        """Whether code that used to build must be ported to other versions of its dependencies."""
        return bool(self._task.upgrades or (self.tree and self._task.source.base))

    def load_packages(self, build: Build) -> None:
        """Copy the packages out of the sandbox, unless a change to the project's own code explains `build`."""
        if self._is_loaded:
            return
        self._is_loaded = True
        change = BreakingChange(self._task.breaking_diff, self._workspace.tree, FILE_TYPES)
        if not self._task.upgrades and change.list_code_diffs():
            return
        packages = self._copy_packages(self._workspace, build)
        if self._task.source.base and not self._task.breaking_diff:  # the compiler may be what moved
            for program in islice((call.argv[0] for call in build.invocations if call.status), 1):
                script = "{0} --version 2>/dev/null || {0} version".format(shlex.quote(program))
                self._versions += self._workspace.run_script(script).output.splitlines()[:1]
        self.old_tree = self._create_tree(self._fetch_old_packages(change, {item.name for item in packages}))
        if self.tree and self.old_tree:
            calls = _find_calls(self._workspace, packages)
            self._changed_calls = {name: calls[name] for name in list_changed_names(self.tree, self.old_tree, calls)}

    def reload_packages(self, build: Build) -> None:
        """Copy the packages again after edited manifests were installed, from a sandbox that has no other edit."""
        tree = self._workspace.tree.copy()
        tree.edits = {path: file for path, file in tree.edits.items() if FILE_TYPES.find_package_manager(path)}
        with self._workspace.fork(tree=tree, steps=(), offline=True) as fork:
            self._copy_packages(fork, build)

    def format_excerpts(self, query: ApiQuery, max_characters: int) -> str:
        """Return the installed versions, and the lines of the dependencies that concern `query`."""
        old_versions = [change.old for change in self._task.upgrades]
        names = [name for name in self._changed_calls if name not in query.names][:MAX_CHANGED_CALLS]
        query = replace(query, names=(*query.names, *names))
        excerpts = self.tree and format_api_excerpts(self.tree, self.old_tree, query, old_versions, max_characters)
        if calls := "\n".join(self._changed_calls[name] for name in names):
            excerpts = f"{excerpts}\nCalls of other changed declarations:\n{calls}"
        return f"Installed: {', '.join(self._versions)}\n{excerpts or ''}" if self._versions else excerpts or ""

    def list_uninstalled_imports(self, errors: Iterable[Diagnostic]) -> list[str]:
        """Return the failed imports for which the search of a changed environment found no similar package."""
        installed = " ".join(self.tree.files).lower() if self.tree and self.is_migration else ""
        names = dict.fromkeys(error.symbol for error in errors if error.kind is DiagnosticKind.UNRESOLVED_IMPORT)
        is_searched = installed and not self._task.upgrades
        return [name for name in names if is_searched and get_import_stem(name).lower() not in installed]

    def is_declared(self, name: str) -> bool:
        return bool(self.tree and SymbolIndex(self.tree, FILE_TYPES).find_symbols(name))

    def is_removed(self, name: str) -> bool:
        """Return whether the new version does not declare `name`, unlike the old one if that is available."""
        new, old = (tree and SymbolIndex(tree, FILE_TYPES).find_symbols(name) for tree in (self.tree, self.old_tree))
        return bool(self._task.source.base) and new == [] and old != []

    def _copy_packages(self, workspace: Workspace, build: Build) -> list[InstalledPackage]:
        candidates = _find_packages(workspace, build, self._task.upgrades)
        packages = list(islice(filterfalse(self._is_shown_by_diff, candidates), MAX_PACKAGES))
        files = dict(_read_sources(workspace, packages, "@deps"))
        for item in self._task.upgrades:  # a package can bundle its old API, as in `v1/`, which is no replacement
            if (old_major := item.old.partition(".")[0].lstrip("^~v")) != item.new.partition(".")[0].lstrip("^~v"):
                files = {path: data for path, data in files.items() if f"/{item.name}/v{old_major}/" not in path}
        if notes := self._task.release_notes:
            files["@deps/pull-request/release-notes.md"] = _convert_release_notes(notes).encode()
        self.tree, self._versions = self._create_tree(files), [f"{p.name} {p.version}".strip() for p in packages]
        return packages

    def _create_tree(self, files: dict[str, bytes]) -> Tree | None:
        if not files:
            return None
        directory = Path(mkdtemp(dir=self._workspace.tree.base.directory.parent))  # removed with the snapshot
        write_files(directory, ((path, SourceFile(data)) for path, data in files.items()))
        return Tree(BaseTree(directory, frozenset(files)))

    def _fetch_old_packages(self, change: BreakingChange, names: set[str]) -> dict[str, bytes]:
        """Install the manifests of the last green commit in a new sandbox, and return the upgraded packages' files."""
        if not (self.tree and (upgrades := [upgrade for upgrade in self._task.upgrades if upgrade.name in names])):
            return {}
        tree = Tree(self._workspace.tree.base)
        for diff in change.list_dependency_diffs():
            tree.set_file(diff.path, None if diff.status == "added" else SourceFile(diff.old.raw))
        with self._workspace.fork(tree=tree, offline=False) as fork:
            # On the host, the job's own steps could downgrade the user's packages.
            job_steps = () if fork.recipe.environment.kind == "host" else fork.recipe.steps
            if installation.install_dependencies(fork, tree.edits, job_steps):
                return {}
            packages = (installation.locate_old_package(fork, upgrade) for upgrade in upgrades)
            files = dict(_read_sources(fork, filter(None, packages), "@old"))
        new_contents = set(map(self.tree.read_bytes, self.tree.files))
        return {} if new_contents.issuperset(files.values()) else files  # a job can ignore the old manifests

    def _is_shown_by_diff(self, package: InstalledPackage) -> bool:
        """Return whether `package` is part of the source, and the prompts show its whole change."""
        directory, diff = posixpath.relpath(package.paths[0], self._workspace.root), self._task.breaking_diff
        return len(diff) <= MAX_SHOWN_DIFF_BYTES and f"\n+++ b/{directory}/".encode(errors="replace") in diff


def _find_packages(workspace: Workspace, build: Build, upgrades: Sequence[VersionChange]) -> Iterator[InstalledPackage]:
    error_paths = list(filter(workspace.tree.exists, dict.fromkeys(error.file for error in build.diagnostics)))
    error_paths = error_paths[:MAX_ERROR_FILES]
    upgrades = [item for item in upgrades if item.name != "vcpkg-baseline"]  # it can move any package
    for path, dependency in islice(_rank_dependencies(workspace.tree, build, error_paths, upgrades), MAX_LOOKUPS):
        if package := installation.locate_package(workspace, path, dependency):
            yield package
    for language in LANGUAGES:
        if paths := [path for path in error_paths if FILE_TYPES.find_language(path) is language]:
            for package in language.find_system_packages(paths, build, workspace):
                yield installation.add_installed_version(workspace, package)


def _rank_dependencies(
    tree: Tree, build: Build, error_paths: list[str], upgrades: Sequence[VersionChange]
) -> Iterator[tuple[str, Dependency]]:
    """Yield the relevant dependencies, each with the file that declares it, the most relevant first.

    After an upgrade these are the changed ones, their type declarations and those that an error names. Otherwise the
    environment moved, and any that a failing file names can be the cause.
    """
    candidates, changed_names = dict[str, tuple[str, str]](), {change.name for change in upgrades}
    for path in filter(FILE_TYPES.is_manifest, tree.files):
        if any(error.startswith(path.removesuffix(posixpath.basename(path))) for error in error_paths or [path]):
            old, new = parse_edited_versions(tree, path)
            candidates |= {name: (path, max(new[name])) for name in new}
            changed_names |= {key for key in new if old.get(key) != new[key] or key.split("/")[-1] in changed_names}
    upgraded = {change.name: (change.file, change.new) for change in upgrades}
    candidates = upgraded | candidates | upgraded  # direct upgrades come first, with their exact versions
    error_text = _normalize_name(" ".join(error.message for error in build.diagnostics))
    source_text = _normalize_name(" ".join(map(tree.read_text, error_paths)))

    def count_uses(name: str) -> tuple[bool, int]:
        pattern = re.compile(rf"\b{re.escape(_normalize_name(get_last_component(name)))}\b")
        return bool(pattern.search(error_text)), len(pattern.findall(source_text))

    use_counts = {name: count_uses(name) for name in candidates}
    is_unused = not any(any(use_counts[name]) for name in changed_names)  # an import can have another name
    for name in sorted(candidates, key=use_counts.__getitem__, reverse=True):
        is_in_error, source_count = use_counts[name]
        if is_in_error or ((source_count or is_unused) if name in changed_names else (source_count and not upgrades)):
            yield candidates[name][0], Dependency(name, candidates[name][1])


def _find_calls(workspace: Workspace, packages: Sequence[InstalledPackage]) -> dict[str, str]:
    """Return, by called name, a numbered line of an unedited file of the project that mentions one of `packages`."""
    tree, names = Tree(workspace.tree.base), [get_last_component(package.name) for package in packages]
    matches = (tree.search_word(word, FILE_TYPES.code_globs) for word in (*names, *map(_normalize_name, names)))
    directories = tuple(f"{posixpath.relpath(package.paths[0], workspace.root)}/" for package in packages)
    paths = {match.file for match in chain.from_iterable(matches) if not match.file.startswith(directories)}
    return {
        name: f"{path}:{number}|{line.strip()[:160]}"
        for path in sorted(filterfalse(FILE_TYPES.is_vendored, paths))[:MAX_CALLER_FILES]
        for number, line in enumerate(tree.read_text(path).split("\n"), 1)
        for name in re.findall(r"\b(\w{3,})\(", line)
    }


def _read_sources(workspace: Workspace, packages: Iterable[InstalledPackage], root: str) -> Iterator[tuple[str, bytes]]:
    for package in packages:
        directory = re.sub(r"[^\w@-]+", "-", package.name)
        files = _select_api_files(dict(_read_package(workspace, package)))
        yield from ((f"{root}/{directory}/{path}", data) for path, data in files.items())


def _read_package(workspace: Workspace, package: InstalledPackage) -> Iterator[tuple[str, bytes]]:
    for location in package.paths:
        directory, name = posixpath.split(location)
        if dump := next(filter(None, (language.get_api_dump(location) for language in LANGUAGES)), None):
            yield dump.file_name, workspace.run_script(dump.script).output.encode()
            continue
        globs = (shlex.quote(glob) for glob in (*FILE_TYPES.code_globs, *RELEASE_NOTE_GLOBS, "*.jar"))
        expression = rf"\( -iname {' -o -iname '.join(globs)} \) -size -{MAX_FILE_BYTES}c"
        for path, data in workspace.read_files(directory, name, expression).items():
            yield from _extract_files(path.removeprefix(f"{name}/") if len(package.paths) == 1 else path, data)


def _convert_release_notes(body: str) -> str:
    """Return the text of a bot's pull request, without its markup, its list of commits and its own instructions."""
    body = re.sub(r"(?s)<summary>(Commits|Dependabot commands).*?</details>|\n### Configuration\n.*", "", body)
    body = re.sub(r"</?code>", "`", re.sub(r"<h\d>", "## ", body.replace("<li>", "- ")))
    return html.unescape(re.sub(r"(?<=\])\(http[^)]*\)|</?(?:[a-z]+\d?)(?: [^>]*)?>", "", body))


def _extract_files(path: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the members of a source archive, or else the file itself."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        yield path, data
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            is_relative = not member.filename.startswith("/") and ".." not in member.filename.split("/")
            if is_relative and FILE_TYPES.is_code(member.filename) and member.file_size < MAX_FILE_BYTES:
                yield member.filename, archive.read(member)


def _select_api_files(files: dict[str, bytes]) -> dict[str, bytes]:
    """Drop tests, and the implementation of a package that has interface files."""
    paths = [path for path in files if not (FILE_TYPES.is_code(path) and is_test_file(path))]
    for language in LANGUAGES:
        if interface_paths := {path for path in paths if path.endswith(language.interface_suffixes)}:
            paths = [path for path in paths if path in interface_paths or not path.endswith(language.source_suffixes)]
    return {path: files[path] for path in paths}


def _normalize_name(text: str) -> str:
    return text.lower().replace("-", "_")
