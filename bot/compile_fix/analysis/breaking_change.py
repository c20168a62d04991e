"""The one model of the breaking diff: the change from the last green commit to the broken source."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from unidiff.patch import PatchedFile

from compile_fix.analysis.file_diff import DiffHunk, FileDiff, FileStatus
from compile_fix.analysis.file_types import FileTypes
from compile_fix.analysis.tokens import count_identifiers, get_token_texts, is_name
from compile_fix.records import SourceLocation
from compile_fix.source import patches
from compile_fix.source.tree import Tree


class BreakingChange:
    """The new side of each file is the unpatched source, so its line numbers are those of the diagnostics."""

    def __init__(self, diff: bytes, tree: Tree, file_types: FileTypes) -> None:
        self._diff, self._tree, self._file_types = diff, tree, file_types

    @cached_property
    def file_diffs(self) -> dict[str, FileDiff]:
        """Each changed file by its new path, or by its old path if it was deleted."""
        return {diff.path: diff for diff in map(self._create_file_diff, patches.parse_patch(self._diff))}

    def list_code_diffs(self, name: str = "") -> list[FileDiff]:
        """Return the changed source files. With `name`, only those that contain it on either side."""
        diffs = (diff for path, diff in self.file_diffs.items() if self._file_types.is_code(path))
        return [diff for diff in diffs if not name or diff.contains_word(name)]

    def list_dependency_diffs(self) -> list[FileDiff]:
        """Return the changed manifests and lockfiles. No other file is read."""
        files = {patches.get_file_path(file): file for file in patches.parse_patch(self._diff)}
        paths = (path for path in files if self._file_types.is_manifest(path) or self._file_types.is_lockfile(path))
        return [self._create_file_diff(files[path]) for path in paths]

    @cached_property
    def hunks(self) -> list[DiffHunk]:
        return [hunk for diff in self.file_diffs.values() for hunk in diff.hunks]

    @cached_property
    def added_files(self) -> list[str]:
        return [path for path, diff in self.file_diffs.items() if diff.status == "added"]

    @cached_property
    def removed_files(self) -> set[str]:
        """The old paths of the deleted and the renamed files."""
        return {diff.old.path for diff in self.file_diffs.values() if diff.status in ("deleted", "renamed")}

    @cached_property
    def new_path_by_old_path(self) -> dict[str, str]:
        return {diff.old.path: path for path, diff in self.file_diffs.items() if diff.status == "renamed"}

    @cached_property
    def added_names(self) -> set[str]:
        return {name for hunk in self.hunks for name in count_identifiers(hunk.new)}

    @cached_property
    def removed_names(self) -> set[str]:
        return {name for hunk in self.hunks for name in count_identifiers(hunk.old) - count_identifiers(hunk.new)}

    @cached_property
    def eliminated_names(self) -> set[str]:
        """The removed names that no added line contains."""
        return self.removed_names - self.added_names

    @cached_property
    def introduced_names(self) -> set[str]:
        return self.added_names - {name for hunk in self.hunks for name in count_identifiers(hunk.old)}

    def added_lines_overlap(self, path: str, lines: Iterable[int]) -> bool:
        return any(self.adds_line(path, line) for line in lines)

    def adds_line(self, path: str, line: int) -> bool:
        return path in self.file_diffs and line in self.file_diffs[path].changed_lines

    def contains_any_location(self, locations: Iterable[SourceLocation]) -> bool:
        """Return whether any of `locations` is on an added line."""
        return any(self.adds_line(location.file, location.line) for location in locations)

    def get_identifier_replacements(self, name: str) -> Iterator[tuple[str, str, int]]:
        """Yield each identifier that replaced `name`, with its path and line."""
        for path, diff in self.file_diffs.items():
            for hunk in diff.hunks_by_old_text.get(name, ()):
                for old, new in hunk.replacements:
                    if get_token_texts(old) == (name,) and len(new) == 1 and is_name(new[0]):
                        yield new[0].text, path, new[0].line

    def _create_file_diff(self, file: PatchedFile) -> FileDiff:
        path = patches.get_file_path(file)
        old_path = file.source_file.strip('"').removeprefix("a/") if file.is_rename else path
        new_data = self._tree.read_original(path) or b""
        old, new = self._file_types.parse_versions(path, _revert_hunks(file, new_data), new_data)
        status: FileStatus = "deleted" if file.is_removed_file else "added" if file.is_added_file else "modified"
        return FileDiff(replace(old, path=old_path), new, "renamed") if file.is_rename else FileDiff(old, new, status)


def _revert_hunks(file: PatchedFile, new_data: bytes) -> bytes:
    lines = re.findall(rb".*\n|.+", new_data)
    for hunk in reversed(file):
        start = hunk.target_start - (hunk.target_length > 0)
        old_text = "".join(line.value for line in hunk.source_lines())
        lines[start : start + hunk.target_length] = [old_text.encode(errors="surrogateescape")]
    return b"".join(lines)
