"""Statements of build files that contain lists of words, and edits that preserve a list's layout."""

import os
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from compile_fix.analysis.text_edit import TextEdit, get_line_range, insert_lines

_PLAIN_SEPARATOR = re.compile(rb"[\s,\\]+")  # between two words, with no comment or bracket in it
_TRAILING_COMMENT = re.compile(rb"[ \t,]*#")


class Word(NamedTuple):
    text: str  # without its quotes
    start: int
    end: int
    quote: str = ""


@dataclass(frozen=True)
class Statement:
    """An assignment, a rule, a recipe line, a call or an array."""

    file: str
    data: bytes = field(repr=False, compare=False)
    kind: str
    name: str  # the variable, the targets or the function
    words: tuple[Word, ...]
    start: int
    end: int
    is_conditional: bool = False
    variable: str = ""  # the one that it sets or adds to
    separator: bytes = b" "
    continuation: bytes = b""  # ends a line in the middle of a list

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]

    @property
    def source(self) -> str:
        return os.fsdecode(self.data[self.start : self.end])

    @property
    def directory(self) -> str:
        return posixpath.dirname(self.file)

    def create_edit(self, start: int, end: int, text: str) -> TextEdit:
        return TextEdit(self.file, start, end, os.fsencode(text))

    def replace_word(self, word: Word, text: str) -> TextEdit:
        return self.create_edit(word.start, word.end, f"{word.quote}{text}{word.quote}")

    def append_word(self, text: str) -> TextEdit:
        is_bracketed = self.kind in ("call", "array")
        if self.words and (is_bracketed or self.words[-1].end == self.end):
            return self.insert_word(self.words[-1], text)
        if is_bracketed:
            return self.create_edit(self.end - 1, self.end - 1, text)
        is_spaced = self.data.startswith((b" \n", b" \r"), self.end)
        return self.create_edit(self.end, self.end + is_spaced, f" {text}")

    def insert_word(self, anchor: Word, text: str, *, before: bool = False) -> TextEdit:
        """Insert `text` beside `anchor`, on its own line if `anchor` has one."""
        gap, word = self._get_separator(anchor), os.fsencode(text)
        if before or (b"\n" in gap and _TRAILING_COMMENT.match(self.data, anchor.end)):
            return TextEdit(self.file, anchor.start, anchor.start, word + gap)
        return TextEdit(self.file, anchor.end, anchor.end, gap + word)

    def remove_words(self, removed: Collection[Word]) -> list[TextEdit]:
        edits = []
        for index, word in enumerate(self.words):
            if word in removed:
                is_leading = all(other in removed for other in self.words[:index])
                edits.append(TextEdit(self.file, *self._get_removal_range(index, is_leading), b""))
        return edits

    def insert_line_below(self, text: str) -> TextEdit:
        line = self._get_indentation(self.start) + os.fsencode(text)
        return insert_lines(self.file, self.data, self.get_line_range()[1], [line])

    def get_line_range(self) -> tuple[int, int]:
        """Return the byte range of the statement's whole lines."""
        return self._get_range_of_line(self.start)[0], self._get_range_of_line(self.end - 1)[1]

    def contains_line(self, line: int) -> bool:
        return self.data.count(b"\n", 0, self.start) < line <= self.data.count(b"\n", 0, self.end) + 1

    def _get_range_of_line(self, offset: int) -> tuple[int, int]:
        return get_line_range(self.data, self.data.count(b"\n", 0, offset) + 1)

    def _get_indentation(self, offset: int) -> bytes:
        head = self.data[self._get_range_of_line(offset)[0] : offset]
        return head[: len(head) - len(head.lstrip())]

    def _is_first_on_line(self, word: Word) -> bool:
        return not self.data[self._get_range_of_line(word.start)[0] : word.start].strip()

    def _get_separator(self, anchor: Word) -> bytes:
        index = self.words.index(anchor)
        for left, right in ((index, index + 1), (index - 1, index)):
            if left >= 0 and right < len(self.words):
                gap = self.data[self.words[left].end : self.words[right].start]
                if _PLAIN_SEPARATOR.fullmatch(gap):
                    return gap
        if self._is_first_on_line(anchor):
            newline = b"\r\n" if b"\r\n" in self.data else b"\n"
            return self.continuation + newline + self._get_indentation(anchor.start)
        return self.separator

    def _get_removal_range(self, index: int, is_leading: bool) -> tuple[int, int]:
        """Return the word's whole line if it has a comment there, else the word and the separator on one side."""
        word = self.words[index]
        if self._is_first_on_line(word) and _TRAILING_COMMENT.match(self.data, word.end):
            return self._get_range_of_line(word.start)
        if not is_leading and _PLAIN_SEPARATOR.fullmatch(self.data, self.words[index - 1].end, word.start):
            return self.words[index - 1].end, word.end
        following = self.words[index + 1].start if index + 1 < len(self.words) else word.end
        if _PLAIN_SEPARATOR.fullmatch(self.data, word.end, following):
            return word.start, following
        return word.start, word.end + self.data.startswith(b",", word.end)


class TargetEditor(Protocol):
    """The definition of one program or library."""

    statements: list[Statement]  # of every file that can affect the target

    @property
    def own_statements(self) -> list[Statement]:
        """The statements that define or configure the target."""

    def link_library(self, name: str) -> list[TextEdit]:
        """Link the library that the option -l`name` selects. Return no edits if there is no location for them."""


def parse_library_name(argument: str) -> str:
    """Return `m` for each of `-lm`, `libm.a` and `/lib/libm.so.6`, and "" for other arguments."""
    match = re.fullmatch(r"-l(.+)|(?!-)(?:.*/)?lib([^/]+?)\.(?:a|so[.\d]*)", argument)
    return match[1] or match[2] if match else ""


def filter_by_name(statements: Sequence[Statement], *names: str) -> list[Statement]:
    return [statement for statement in statements if statement.name in names]
