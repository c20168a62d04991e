"""Lists the hunks of a commit, and omits some of them from its tree."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from compile_fix.registry import FILE_TYPES
from compile_fix.source.git import DIFF_ARGUMENTS, run_git, split_paths
from compile_fix.source.patches import parse_patch
from compile_fix.source.tree import Tree


class Hunk(NamedTuple):
    path: str
    start: int  # the index of the first of `new_lines` in the commit's file
    old_lines: tuple[bytes, ...]
    new_lines: tuple[bytes, ...]

    @property
    def line_count(self) -> int:
        return len(self.old_lines) + len(self.new_lines)

    @property
    def changes_tokens(self) -> bool:
        old, new = (FILE_TYPES.parse_source(self.path, b"".join(lines)) for lines in (self.old_lines, self.new_lines))
        return [token.text for token in old.tokens] != [token.text for token in new.tokens]


def list_hunks(repository: Path, parent: str, commit: str) -> list[Hunk]:
    """Return the hunks in the source files and manifests that `commit` modifies, smallest first."""
    diff_command = (*DIFF_ARGUMENTS, "--no-renames", "--diff-filter=M", parent, commit)
    hunks = []
    for path in split_paths(run_git(repository, *diff_command, "--name-only", "-z")):
        if not (FILE_TYPES.is_code(path) or FILE_TYPES.is_manifest(path)):
            continue
        old, new = (
            BytesIO(run_git(repository, "cat-file", "--filters", f"{revision}:{path}")).readlines()
            for revision in (parent, commit)
        )
        diff = run_git(repository, *diff_command, "-U0", "--inter-hunk-context=0", "--", f":(literal){path}")
        for hunk in (hunk for file in parse_patch(diff) for hunk in file):
            old_slice = _create_slice(hunk.source_start, hunk.source_length)
            new_slice = _create_slice(hunk.target_start, hunk.target_length)
            hunks.append(Hunk(path, new_slice.start, tuple(old[old_slice]), tuple(new[new_slice])))
    return sorted(hunks, key=lambda hunk: hunk.line_count)


def omit_hunks(tree: Tree, hunks: Sequence[Hunk]) -> None:
    """Make `tree`, whose base is the commit, equal to that commit without `hunks`."""
    tree.discard_edits()
    for hunk in sorted(hunks, reverse=True):
        lines = BytesIO(tree.read_bytes(hunk.path)).readlines()
        lines[hunk.start : hunk.start + len(hunk.new_lines)] = hunk.old_lines
        tree.write_bytes(hunk.path, b"".join(lines))


def _create_slice(start: int, length: int) -> slice:
    """In a hunk's header, lines count from 1, and an empty range names the line before it."""
    return slice(start - 1, start - 1 + length) if length else slice(start, start)
