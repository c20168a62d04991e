"""Selects the untracked files that may be sent to a model and stored: those that the build or its errors involve."""

import posixpath
from collections.abc import Collection

from compile_fix.analysis.identifiers import get_unqualified_name
from compile_fix.records import Build
from compile_fix.registry import FILE_TYPES
from compile_fix.source.tree import Tree


def select_involved_files(paths: Collection[str], tree: Tree, build: Build) -> set[str]:
    """Return the manifests among `paths`, and the files that `build` or the source refers to."""
    paths = {path for path in paths if tree.exists(path)}
    inputs = {path for invocation in build.invocations for path in invocation.inputs}
    error_names = {get_unqualified_name(error.symbol) for error in build.diagnostics} - {""}

    def is_involved_code(path: str) -> bool:
        """Without a trace of the compiled files, the build tool may have found any source file by itself."""
        file = FILE_TYPES.parse_file(tree, path)
        return not inputs or path in inputs or any(map(file.contains_word, error_names))

    involved = {path for path in paths if FILE_TYPES.is_manifest(path) or posixpath.basename(path) in build.log}
    involved |= {path for path in paths if path not in involved and FILE_TYPES.is_code(path) and is_involved_code(path)}
    if not (remaining := paths - involved):
        return involved
    names = "\n".join({posixpath.basename(path) for path in remaining})
    mentions = tree.search_word(names, (*FILE_TYPES.code_globs, *FILE_TYPES.manifest_globs))
    while remaining:
        text = "\n".join(match.text for match in mentions if match.file not in remaining)
        if not (mentioned := {path for path in remaining if posixpath.basename(path) in text}):
            break
        remaining -= mentioned
    return set(paths) - remaining
