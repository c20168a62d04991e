"""Edits of byte ranges that preserve a file's line endings and encoding."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from compile_fix.analysis.identifiers import count_common_prefix
from compile_fix.analysis.tokens import Token, Tokens, get_line_starts
from compile_fix.records import SourceLocation

BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True, order=True)
class TextEdit:
    """Replaces the bytes of `file` from `start` up to `end` with `text`."""

    file: str
    start: int
    end: int
    text: bytes

    def conflicts_with(self, other: TextEdit) -> bool:
        return self != other and self.file == other.file and self.start < other.end and other.start < self.end


def apply_edits(data: bytes, edits: Iterable[TextEdit]) -> bytes:
    """Apply `edits`, which must not conflict. Duplicates are applied once."""
    parts, offset = [], 0
    for edit in sorted(set(edits)):
        parts += [data[offset : edit.start], edit.text]
        offset = max(offset, edit.end)
    return b"".join([*parts, data[offset:]])


def get_line_range(data: bytes, line: int) -> tuple[int, int]:
    """Return the byte range of `line`, including its line ending."""
    starts = get_line_starts(data)
    line = min(max(line, 1), len(starts))
    return max(starts[line - 1], len(BOM) * data.startswith(BOM)), starts[line] if line < len(starts) else len(data)


def get_line_text(data: bytes, line: int) -> str:
    return data[slice(*get_line_range(data, line))].decode("latin-1").rstrip("\r\n")


def find_token_index(data: bytes, tokens: Tokens, location: SourceLocation, text: str = "") -> int | None:
    """Return the index of the token on `location.line` that is nearest to its column and, if given, equals `text`."""
    line_start, _ = get_line_range(data, location.line)

    def compute_distance(index: int) -> int:
        prefix = data[line_start : tokens[index].start]
        columns = len(prefix), len(prefix.decode(errors="replace").expandtabs())  # tools count bytes or screen columns
        return min(abs(location.column - 1 - column) for column in columns)

    first, last = (bisect_left(tokens, line, key=attrgetter("line")) for line in (location.line, location.line + 1))
    indexes = (index for index in range(first, last) if text in ("", tokens[index].text))
    return min(indexes, key=compute_distance, default=None)


def insert_text(file: str, offset: int, text: str) -> TextEdit:
    return TextEdit(file, offset, offset, text.encode("latin-1"))


def replace_token(file: str, token: Token, text: str) -> TextEdit:
    return TextEdit(file, token.start, token.end, text.encode("latin-1"))


def create_line_edit(file: str, old: bytes, new: bytes) -> TextEdit:
    """Return the edit of the fewest consecutive lines that changes `old` to `new`."""
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    prefix_count = count_common_prefix(old_lines, new_lines)
    suffix_count = count_common_prefix(old_lines[prefix_count:][::-1], new_lines[prefix_count:][::-1])
    start, suffix_size = sum(map(len, old_lines[:prefix_count])), sum(map(len, old_lines[::-1][:suffix_count]))
    return TextEdit(file, start, len(old) - suffix_size, new[start : len(new) - suffix_size])


def insert_lines(file: str, data: bytes, offset: int, lines: Sequence[bytes]) -> TextEdit:
    """Insert `lines` at `offset`, a line start or the end of `data`, with the line ending of the previous line."""
    previous_newline = max(data.rfind(b"\n", 0, offset), data.find(b"\n"))
    newline = b"\r\n" if data[: previous_newline + 1].endswith(b"\r\n") else b"\n"
    offset = max(offset, len(BOM) * data.startswith(BOM))
    is_unterminated = data[:offset].removeprefix(BOM)[-1:] not in (b"", b"\n")
    return TextEdit(file, offset, offset, newline * is_unterminated + b"".join(line + newline for line in lines))
