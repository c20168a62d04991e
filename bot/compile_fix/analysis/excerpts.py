"""Numbered source lines for a prompt, within a character limit."""

from collections import defaultdict
from functools import cache

from compile_fix.source.tree import Tree

MAX_LINE_CHARACTERS = 240


class Excerpts:
    def __init__(self, tree: Tree, max_characters: int) -> None:
        self.remaining_characters = max_characters
        self.get_lines = cache(lambda path: tree.read_text(path).removesuffix("\n").split("\n"))
        self.known_texts: set[str] = set()  # a range that has only such lines is omitted
        self._numbers_by_path: dict[str, set[int]] = defaultdict(set)

    def add_lines(self, path: str, first: int, last: int) -> bool:
        """Add lines `first` to `last` of `path` if all of them fit, and return whether they did."""
        lines = self.get_lines(path)
        new = set(range(max(first, 1), min(last, len(lines)) + 1)) - self._numbers_by_path.get(path, set())
        if all(lines[number - 1] in self.known_texts for number in new):
            return True
        size = sum(min(len(lines[number - 1]), MAX_LINE_CHARACTERS) + 5 for number in new)
        if size > self.remaining_characters:
            return False
        self.remaining_characters -= size
        self._numbers_by_path[path] |= new
        return True

    def __str__(self) -> str:
        parts = []
        for path, numbers in self._numbers_by_path.items():
            lines = self.get_lines(path)
            parts.append(f"== {path} ({len(lines)} lines)")
            parts += (f"{number}|{lines[number - 1][:MAX_LINE_CHARACTERS]}" for number in sorted(numbers))
        return "\n".join(parts)
