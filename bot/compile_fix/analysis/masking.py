"""Reduces a large file to the parts that matter, because parsing takes several hundred times the file's size."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from compile_fix.analysis.alignment import align_sequences, find_gaps

MAX_UNMASKED_BYTES = 250_000
MAX_FOCUS_LINES = 30  # of each kind: the given lines, and those with one of the names
CONTEXT_LINES = 100
MAX_LINE_BYTES = 10_000  # a longer line is generated data

_DIRECTIVE_PATTERN = re.compile(rb"\s*#\s*(?:if|el|endif|include)")


class Focus(NamedTuple):
    """The parts of a large file that must be parsed."""

    names: frozenset[str] = frozenset()
    lines: frozenset[int] = frozenset()


def mask_distant_lines(old: bytes, new: bytes, focus: Focus) -> tuple[bytes, bytes]:
    """Replace the common lines of `old` and `new` with spaces, which preserves offsets and line numbers.

    The lines near a difference, either end of the file or `focus` stay, as do conditions, includes and the
    brackets that enclose them. `focus.lines` are those of `old`.
    """
    old_lines, new_lines = old.split(b"\n"), new.split(b"\n")
    kept = {n for index in _find_focus(old_lines, focus) for n in range(index - CONTEXT_LINES, index + CONTEXT_LINES)}
    pairs = align_sequences(old_lines, new_lines)
    for old_slice, _ in [(slice(0, 0), None), *find_gaps(pairs, len(old_lines) + 1, len(new_lines) + 1)]:
        kept.update(range(old_slice.start - CONTEXT_LINES, old_slice.stop + CONTEXT_LINES))
    kept -= {index for index, line in enumerate(old_lines) if len(line) > MAX_LINE_BYTES}
    for is_kept, group in groupby(pairs, lambda pair: pair[0] in kept):
        gap = [] if is_kept else list(group)
        lines = [old_lines[old_index] for old_index, _ in gap]
        structure = {*_find_unbalanced(lines, b"{", b"}"), *_find_unbalanced(lines, b"/*", b"*/")}
        for index, (old_index, new_index) in enumerate(gap):
            if index not in structure and not _DIRECTIVE_PATTERN.match(lines[index]):
                old_lines[old_index] = new_lines[new_index] = b" " * len(lines[index])
    return b"\n".join(old_lines), b"\n".join(new_lines)


def _find_focus(lines: Sequence[bytes], focus: Focus) -> Collection[int]:
    """Return indexes in `lines`. Of the lines with a name, unindented ones are more likely declarations."""
    words = {name.encode(errors="replace") for name in focus.names}
    matches = [n for n, line in enumerate(lines if words else ()) if not words.isdisjoint(re.findall(rb"\w+", line))]
    matches.sort(key=lambda index: lines[index][:1].isspace())
    return [*matches[:MAX_FOCUS_LINES], *(line - 1 for line in sorted(focus.lines)[:MAX_FOCUS_LINES])]


def _find_unbalanced(lines: Sequence[bytes], opening: bytes, closing: bytes) -> Iterator[int]:
    """Yield the indexes of the `lines` with an `opening` or a `closing` whose counterpart is not in `lines`."""
    stack: list[int] = []
    for index, line in enumerate(lines):
        balance = line.count(opening) - line.count(closing)
        if len(stack) + balance < 0:
            yield index
        stack[max(len(stack) + balance, 0) :] = [index] * balance
    yield from stack
