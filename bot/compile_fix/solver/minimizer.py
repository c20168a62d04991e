"""Removes the hunks that a passing patch does not need.

A passing build without a hunk is weak evidence: the compiler does not miss a rename in an inactive branch, or a unit
conversion. So only hunks that are unrelated to the failure and to the other hunks are candidates for removal.
"""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO

from compile_fix.analysis.alignment import align_sequences, find_gaps
from compile_fix.analysis.breaking_change import BreakingChange
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.tokens import count_identifiers
from compile_fix.records import Build, Task
from compile_fix.registry import FILE_TYPES
from compile_fix.source.tree import Tree
from compile_fix.workspace import Workspace


@dataclass(frozen=True, eq=False)
class LineHunk:
    original: ParsedFile
    start: int  # the first replaced line of `original`, counted from 0
    old_text: bytes
    new_lines: tuple[bytes, ...]

    @cached_property
    def sides(self) -> tuple[ParsedFile, ParsedFile]:
        old, new = self.old_text, b"".join(self.new_lines)
        return FILE_TYPES.parse_source(self.original.path, old), FILE_TYPES.parse_source(self.original.path, new)

    @property
    def is_formatting_only(self) -> bool:
        old, new = self.sides
        has_same_tokens = [token.text for token in old.tokens] == [token.text for token in new.tokens]
        has_same_comments = b"".join(old.raw.split()) == b"".join(new.raw.split())
        return has_same_tokens and has_same_comments and old.ignores_whitespace and new.ignores_whitespace

    @property
    def is_import(self) -> bool:
        return not self.old_text and len(self.new_lines) == len(self.sides[1].import_lines)

    @cached_property
    def changed_names(self) -> set[str]:
        """The added and the removed names. An import counts as one name."""
        if self.is_import:
            return {line.strip().decode("latin-1") for line in self.new_lines}
        old, new = (set(count_identifiers(side.tokens)) for side in self.sides)
        return old ^ new or old

    @cached_property
    def nearby_names(self) -> set[str]:
        """The names on the hunk's lines and in its function."""
        if self.is_import:
            return self.changed_names
        function = self.original.find_function_on_line(self.start + 1)
        function_tokens = self.original.get_symbol_tokens(function) if function else ()
        return set(count_identifiers((*self.sides[0].tokens, *self.sides[1].tokens, *function_tokens)))


def minimize_patch(workspace: Workspace, task: Task, timeout: float) -> None:
    """Reduce the edits of a `workspace` that builds. Start no build that would end after `timeout` seconds."""
    patched = workspace.tree.copy()
    hunks = list(_split_hunks(patched))
    if len(hunks) > 1 or _apply_hunks(patched, hunks).edits != patched.edits:
        search = _HunkSearch(workspace, task, patched, time.monotonic() + timeout)
        try:
            search.remove_hunks([hunk for hunk in hunks if not hunk.is_formatting_only])
        finally:
            workspace.tree.edits = search.best_edits


class _HunkSearch:
    def __init__(self, workspace: Workspace, task: Task, patched: Tree, end_time: float) -> None:
        self.best_edits = dict(patched.edits)
        self._workspace, self._task, self._patched, self._end_time = workspace, task, patched, end_time
        self._passing_build = workspace.run_build()
        self._max_build_seconds = self._passing_build.seconds

    def remove_hunks(self, hunks: list[LineHunk]) -> None:
        if self._try_hunks(hunks):
            related = set(_find_connected_hunks(filter(self._is_related_to_failure, hunks), hunks))
            required = [
                hunk
                for hunk in hunks
                if hunk in related or not self._try_hunks([other for other in hunks if other != hunk], keep=False)
            ]
            self._try_hunks(_find_connected_hunks(required, hunks))

    def _try_hunks(self, hunks: list[LineHunk], *, keep: bool = True) -> bool:
        """Return whether `hunks` build with no new warning. If so, and with `keep`, they become `best_edits`."""
        if time.monotonic() + self._max_build_seconds * (1 if keep else 2) > self._end_time:
            return False
        edits = _apply_hunks(self._patched, hunks).edits
        if not edits or edits == self.best_edits:
            return bool(edits)
        self._workspace.tree.edits = dict(edits)
        build, reference = self._workspace.run_build(), self._passing_build
        self._max_build_seconds = max(self._max_build_seconds, build.seconds)
        passes = build.status == reference.status and _count_warnings(build) <= _count_warnings(reference)
        if passes and keep:
            self.best_edits = edits
        return passes

    def _is_related_to_failure(self, hunk: LineHunk) -> bool:
        """Return whether the build does not compile `hunk`, or the errors or the breaking diff mention its names."""
        compiled_paths = {path for invocation in self._passing_build.invocations for path in invocation.inputs}
        if FILE_TYPES.is_compilation_unit(hunk.original.path) and hunk.original.path not in compiled_paths:
            return True
        if hunk.original.is_conditional(hunk.start + 1):
            return True
        return not hunk.is_import and bool(hunk.nearby_names & self._failure_names)

    @cached_property
    def _failure_names(self) -> set[str]:
        change = BreakingChange(self._task.breaking_diff, self._patched, FILE_TYPES)
        error_names = re.findall(r"\w+", " ".join(error.symbol for error in self._task.diagnostics))
        return {*error_names, *change.added_names, *change.removed_names}


def _find_connected_hunks(required: Iterable[LineHunk], hunks: list[LineHunk]) -> list[LineHunk]:
    """Return `required` and every hunk that shares a changed name with them, transitively."""
    connected, added = set[LineHunk](), set(required)
    while added:
        connected |= added
        changed = {name for hunk in added for name in hunk.changed_names}
        nearby = {name for hunk in added for name in hunk.nearby_names}
        added = {hunk for hunk in hunks if hunk.changed_names & nearby or hunk.nearby_names & changed} - connected
    return [hunk for hunk in hunks if hunk in connected]


def _read_originals(tree: Tree) -> dict[str, bytes]:
    """Return the unpatched content of each modified file. Added, deleted and generated files are not minimized.

    Nor is a package manager's manifest: what it declares is already installed, so no build would miss a hunk.
    """
    return {
        path: data
        for path in tree.changed_paths
        if tree.exists(path) and (data := tree.read_original(path))
        if not (FILE_TYPES.is_managed(path) or FILE_TYPES.find_package_manager(path))
    }


def _split_hunks(tree: Tree) -> Iterator[LineHunk]:
    """In code, trailing whitespace is ignored, and new lines get the file's line ending."""
    for path, data in _read_originals(tree).items():
        new_data, is_code, newline = tree.read_bytes(path), FILE_TYPES.is_code(path), _get_newline(data)
        original = FILE_TYPES.parse_versions(path, data, new_data)[0]
        old, new = BytesIO(data).readlines(), BytesIO(new_data).readlines()
        pairs = align_sequences(*([line.rstrip() if is_code else line for line in lines] for lines in (old, new)))
        for old_slice, new_slice in find_gaps(pairs, len(old), len(new)):
            lines = [re.sub(rb"\r?\n", newline, line) if is_code else line for line in new[new_slice]]
            hunk = LineHunk(original, old_slice.start, b"".join(old[old_slice]), tuple(lines))
            yield from (replace(hunk, new_lines=(line,)) for line in lines) if hunk.is_import else [hunk]


def _apply_hunks(tree: Tree, hunks: list[LineHunk]) -> Tree:
    result = tree.copy()
    for path, data in _read_originals(tree).items():
        lines, newline = BytesIO(data).readlines(), _get_newline(data)
        for hunk in reversed([hunk for hunk in hunks if hunk.original.path == path]):
            lines[hunk.start : hunk.start + len(BytesIO(hunk.old_text).readlines())] = hunk.new_lines
        terminated = [line if line.endswith(b"\n") else line + newline for line in lines[:-1]]
        result.write_bytes(path, b"".join(terminated + lines[-1:]))
    return result


def _get_newline(data: bytes) -> bytes:
    return b"\r\n" if data.count(b"\r\n") * 2 > data.count(b"\n") else b"\n"


def _count_warnings(build: Build) -> int:
    return sum(invocation.stderr.count("warning:") for invocation in build.invocations)
