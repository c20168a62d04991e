"""Compares the dependency versions in manifests and lockfiles."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from compile_fix.analysis.breaking_change import BreakingChange
from compile_fix.analysis.file_diff import FileDiff
from compile_fix.diagnostics import infer_break_cause
from compile_fix.protocols import BuildSystem
from compile_fix.records import BreakCause, Task, VersionChange
from compile_fix.registry import FILE_TYPES
from compile_fix.source import patches
from compile_fix.source.tree import Tree

type VersionTable = dict[str, set[str]]  # the versions of each dependency

_SUBMODULE_CHANGE = re.compile(
    rb"(?m)^\+\+\+ b/(.+?)\t?\n@@.*\n-Subproject commit (\w{12})\w*\n\+Subproject commit (\w{12})"
)
_MAJOR_VERSION_SUFFIX = re.compile(r"[/.]v\d+$")  # of a module path


def parse_versions(path: str, data: bytes) -> VersionTable:
    """Parse the manifest or lockfile at `path`."""
    versions = defaultdict(set)
    if system := find_declaring_system(path):
        for name, version in system.parse_dependencies(posixpath.basename(path), data.decode(errors="replace")):
            versions[name].add(version)
    return dict(versions)


def find_declaring_system(path: str) -> BuildSystem | None:
    """A build system that is no package manager can still download dependencies."""
    return FILE_TYPES.find_package_manager(path) or FILE_TYPES.find_build_system(path)


def parse_edited_versions(tree: Tree, path: str) -> tuple[VersionTable, VersionTable]:
    """Return the versions in `path` before and after the edits of `tree`."""
    new_data = tree.read_bytes(path) if tree.exists(path) else b""
    return parse_versions(path, tree.read_original(path) or b""), parse_versions(path, new_data)


def compare_versions(path: str, old: VersionTable, new: VersionTable) -> list[VersionChange]:
    """Return the dependencies that both tables list, with different versions."""
    old_by_stem = {_MAJOR_VERSION_SUFFIX.sub("", name): old[name] for name in old.keys() - new.keys()}
    return [
        VersionChange(name=name, old=max(versions - new[name]), new=max(new[name] - versions), file=path)
        for name in sorted(new)
        if (versions := old.get(name) or old_by_stem.get(_MAJOR_VERSION_SUFFIX.sub("", name), set())) - new[name]
        and new[name] - versions
    ]


def list_diff_changes(diff: FileDiff, tree: Tree) -> Iterator[VersionChange]:
    """Yield the version changes of `diff`, also in the manifests of `tree` that use a variable that it changes."""
    if not (system := find_declaring_system(diff.path)):
        return
    old, new = (system.parse_version_variables(file.raw.decode(errors="replace")) for file in (diff.old, diff.new))
    for variable in (variable for variable in new if old.get(variable, new[variable]) != new[variable]):
        matches = tree.search_lines(variable.strip("${}"), fixed=True, globs=FILE_TYPES.manifest_globs)
        for path in dict.fromkeys(match.file for match in matches):
            for name, versions in parse_versions(path, tree.read_bytes(path)).items():
                if variable in versions:
                    yield VersionChange(name=name, old=old[variable], new=new[variable], file=path)
    yield from compare_versions(diff.path, *(parse_versions(diff.path, file.raw) for file in (diff.old, diff.new)))


def list_version_changes(breaking_diff: bytes, tree: Tree) -> tuple[VersionChange, ...]:
    """Return one change for each dependency, direct dependencies first. A lockfile's exact versions are preferred."""
    change = BreakingChange(breaking_diff, tree, FILE_TYPES)
    changes_by_name = {
        path: VersionChange(name=path, old=old, new=new, file=".gitmodules")
        for path, old, new in (map(os.fsdecode, fields) for fields in _SUBMODULE_CHANGE.findall(breaking_diff))
    }
    for diff in sorted(change.list_dependency_diffs(), key=lambda diff: FILE_TYPES.is_lockfile(diff.path)):
        for item in list_diff_changes(diff, tree):
            is_direct = item.name in changes_by_name or not FILE_TYPES.is_lockfile(diff.path)
            changes_by_name[item.name] = item.replace(is_direct=is_direct)
    return tuple(sorted(changes_by_name.values(), key=lambda item: not item.is_direct))


def infer_task_cause(task: Task) -> BreakCause:
    """An upgrade is the cause if the breaking change did not touch the files that have errors."""
    cause = infer_break_cause(task.diagnostics)
    if not task.upgrades or cause is BreakCause.STALE_LOCKFILE:
        return cause
    changed_paths = set(map(patches.get_file_path, patches.parse_patch(task.breaking_diff)))
    is_upgrade = changed_paths.isdisjoint(error.file for error in task.diagnostics)
    return BreakCause.DEPENDENCY_UPGRADE if is_upgrade else cause


def describe_update(tree: Tree, path: str) -> str:
    """Summarize the edit of the generated manifest or lockfile at `path`."""
    old, new = parse_edited_versions(tree, path)
    changes = [*(f"added {name}" for name in sorted(new.keys() - old)), *map(str, compare_versions(path, old, new))]
    return f"The package manager regenerated {path}: {', '.join(changes) or 'no version changed'}."
