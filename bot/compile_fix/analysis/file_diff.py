"""The token-level difference between two versions of a file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

from tree_sitter import Node

from compile_fix.analysis.alignment import IndexPair, align_sequences, find_gaps
from compile_fix.analysis.nodes import find_ancestor, find_node_at, walk_nodes
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.tokens import (
    Tokens,
    TokenTexts,
    count_identifiers,
    get_token_texts,
    group_by_line,
    join_tokens,
    subtract_tokens,
)
from compile_fix.deadline import raise_if_cancelled

type FileStatus = Literal["modified", "added", "deleted", "renamed"]

CONFLICT_MARKER_PATTERN = re.compile(r"(?:< ?){7}|(?:= ?){7}|(?:> ?){7}")  # in joined tokens


@dataclass(frozen=True, eq=False)
class DiffHunk:
    old: Tokens
    new: Tokens
    old_line: int  # the first line on each side, or the following line if that side is empty
    new_line: int

    @cached_property
    def replacements(self) -> list[tuple[Tokens, Tokens]]:
        """The old and the new tokens of each difference. Either side may be empty."""
        pairs = align_sequences(get_token_texts(self.old), get_token_texts(self.new))
        gaps = find_gaps(pairs, len(self.old), len(self.new))
        return [(self.old[old_slice], self.new[new_slice]) for old_slice, new_slice in gaps]

    @cached_property
    def inserted_tokens(self) -> Tokens:
        return tuple(token for _, new in self.replacements for token in new)

    @cached_property
    def deleted_tokens(self) -> Tokens:
        return tuple(token for old, _ in self.replacements for token in old)

    @cached_property
    def added_names(self) -> Counter[str]:
        return count_identifiers(self.new) - count_identifiers(self.old)

    @cached_property
    def removed_names(self) -> Counter[str]:
        return count_identifiers(self.old) - count_identifiers(self.new)

    @property
    def has_conflict(self) -> bool:
        return bool(CONFLICT_MARKER_PATTERN.search(join_tokens(self.old)))

    @cached_property
    def old_lines(self) -> set[int]:
        return {token.line for token in self.old}


@dataclass(frozen=True, eq=False)
class FileDiff[FileT: ParsedFile = ParsedFile]:
    old: FileT
    new: FileT
    status: FileStatus = "modified"

    @property
    def path(self) -> str:
        return self.new.path

    def contains_word(self, word: str) -> bool:
        return self.old.contains_word(word) or self.new.contains_word(word)

    @cached_property
    def _line_pairs(self) -> list[IndexPair]:
        old, new = ([get_token_texts(line) for line in file.lines.values()] for file in (self.old, self.new))
        return align_sequences(old, new)

    @cached_property
    def hunks(self) -> list[DiffHunk]:
        old, new = list(self.old.lines.values()), list(self.new.lines.values())
        return [
            DiffHunk(tuple(chain(*old[a])), tuple(chain(*new[b])), _get_line(old, a.start), _get_line(new, b.start))
            for a, b in find_gaps(self._line_pairs, len(old), len(new))
        ]

    @cached_property
    def insertions(self) -> list[DiffHunk]:
        return [hunk for hunk in self.hunks if not hunk.old]

    @cached_property
    def new_line_by_old_line(self) -> dict[int, int]:
        """The new number of each unchanged line."""
        old, new = list(self.old.lines), list(self.new.lines)
        return {old[old_index]: new[new_index] for old_index, new_index in self._line_pairs}

    @cached_property
    def inserted_tokens(self) -> Tokens:
        return tuple(token for hunk in self.hunks for token in hunk.inserted_tokens)

    @cached_property
    def deleted_tokens(self) -> Tokens:
        return tuple(token for hunk in self.hunks for token in hunk.deleted_tokens)

    @cached_property
    def inserted_offsets(self) -> set[int]:
        return {token.start for token in self.inserted_tokens}

    @cached_property
    def deleted_offsets(self) -> set[int]:
        return {token.start for token in self.deleted_tokens}

    @cached_property
    def hunks_by_old_text(self) -> dict[str, list[DiffHunk]]:
        """The hunks whose old side has a token with each text."""
        hunks: dict[str, list[DiffHunk]] = {}
        for hunk in self.hunks:
            for text in set(get_token_texts(hunk.old)):
                hunks.setdefault(text, []).append(hunk)
        return hunks

    @cached_property
    def added_tokens(self) -> Tokens:
        """The inserted tokens, without those that only moved."""
        return subtract_tokens(self.inserted_tokens, self.deleted_tokens)

    @cached_property
    def removed_tokens(self) -> Tokens:
        return subtract_tokens(self.deleted_tokens, self.inserted_tokens)

    @cached_property
    def changed_lines(self) -> dict[int, Tokens]:
        return {token.line: self.new.lines[token.line] for hunk in self.hunks for token in hunk.new}

    def find_new_matches(self, pattern: re.Pattern[str]) -> list[int]:
        """Return the changed lines whose joined tokens match `pattern`, if more lines match than before."""
        old_lines = (line for hunk in self.hunks for line in group_by_line(hunk.old).values())
        old_count = sum(bool(pattern.search(join_tokens(line))) for line in old_lines)
        numbers = [number for number, line in self.changed_lines.items() if pattern.search(join_tokens(line))]
        return numbers if len(numbers) > old_count else []

    def starts_with_inserted_token(self, node: Node) -> bool:
        return node.start_byte in self.inserted_offsets

    def find_added_nodes(self, *types: str) -> Iterator[Node]:
        """Return the nodes of `types` that contain an inserted token and have no equal in the old file."""
        nodes: dict[int, Node] = {}
        if self.new.root is None:
            return iter(())
        for token in self.inserted_tokens:
            raise_if_cancelled()
            node = find_ancestor(find_node_at(self.new.root, token.start), *types)
            while node and node.id not in nodes:
                nodes[node.id] = node
                node = find_ancestor(node.parent, *types)
        added = _count_node_texts(self.new, types) - _count_node_texts(self.old, types) if nodes else Counter()
        return (node for node in nodes.values() if _get_node_texts(self.new, node) in added)


def _get_line(lines: list[Tokens], index: int) -> int:
    return lines[min(index, len(lines) - 1)][0].line if lines else 1


def _count_node_texts(file: ParsedFile, types: tuple[str, ...]) -> Counter[TokenTexts]:
    return Counter(_get_node_texts(file, node) for node in (walk_nodes(file.root, *types) if file.root else ()))


def _get_node_texts(file: ParsedFile, node: Node) -> TokenTexts:
    return get_token_texts(file.get_tokens_between(node.start_byte, node.end_byte))
