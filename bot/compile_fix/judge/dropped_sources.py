"""Detects a patch that takes a failing source file out of the build, where no compiler call is recorded.

It appends a syntax error to the file and rebuilds, so it needs no knowledge of the build system.
"""

import posixpath
from collections.abc import Iterator

from compile_fix.analysis.diagnostic_set import DUPLICATE_KINDS
from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.records import Build, Finding
from compile_fix.workspace import Workspace

MAX_PROBE_BUILDS = 3  # some compilers stop at the first file with a syntax error
_SYNTAX_ERROR = b"\n)]}\n"


def check_dropped_sources(context: GuardContext, workspace: Workspace) -> Iterator[Finding]:
    """`workspace` has built the patch successfully. This edits its tree."""
    paths = _list_suspected_sources(context, workspace)
    for path in sorted(paths - list_compiled_sources(workspace, paths)):
        errors = context.errors.filter_by_file(path)
        is_obsolete = errors.filter_by_kind(*DUPLICATE_KINDS) or any(map(context.is_symbol_removed, errors.names))
        reject = context.before.exists(path) and not is_obsolete  # a new name can select the file's real platform
        yield create_finding("scope", path, 0, "is no longer compiled", reject=reject)


def list_compiled_sources(workspace: Workspace, paths: set[str]) -> set[str]:
    """Return `paths` without those that the build provably ignores."""
    edits, unreported = dict(workspace.tree.edits), set(paths)
    for _ in range(MAX_PROBE_BUILDS):
        if not unreported:
            break
        workspace.tree.edits = dict(edits)
        for path in unreported:
            workspace.tree.write_bytes(path, workspace.tree.read_bytes(path) + _SYNTAX_ERROR)
        build = workspace.run_build()
        if build.ok and (build := workspace.run_build(clean=True)).ok:  # a rebuild can miss a dependency
            return paths - unreported
        if unreported.isdisjoint(reported := {error.file for error in build.diagnostics}):
            break
        unreported -= reported
    return paths


def _list_suspected_sources(context: GuardContext, workspace: Workspace) -> set[str]:
    """Return the failing sources that the patch can have excluded. For most patches there is none, and no build."""
    failing = _list_failing_sources(context, context.baseline)
    suffixes = tuple({posixpath.splitext(path)[1] for path in failing})
    build_files = {diff.path for diff in context.build_file_diffs if not diff.path.endswith(suffixes)}
    changed = set(context.after.changed_paths)
    suspects = set()
    if failing and build_files and changed - build_files:  # the edits of code can reveal errors in other files
        edits = workspace.tree.edits
        workspace.tree.edits = {path: edits[path] for path in changed - build_files}
        suspects = _list_failing_sources(context, workspace.run_build())
        workspace.tree.edits = edits
    if build_files or any(map(_removes_import, context.file_diffs)):
        suspects |= failing if build_files else failing - changed
    if not all(map(context.after.exists, failing)):
        suspects |= {path for path in changed if path.endswith(suffixes) and not context.before.exists(path)}
    return set(filter(context.after.exists, suspects))


def _list_failing_sources(context: GuardContext, build: Build) -> set[str]:
    paths = {error.file for error in build.diagnostics if error.line and error.tool in ("compiler", "other")}
    return {
        path
        for path in filter(context.before.exists, paths)
        if posixpath.splitext(path)[1] and not context.file_types.is_manifest(path)
        if not ((language := context.file_types.find_language(path)) and language.traits.shims)  # see `build_scope`
    }


def _removes_import(diff: FileDiff) -> bool:
    """Without a grammar, any removed token can be part of an import."""
    lines = {
        *diff.old.import_lines,
        *(node.start_point[0] + 1 for node in diff.old.find_captures("module_declaration")),
    }
    return any(token.line in lines or not diff.old.root for token in diff.removed_tokens)
