"""Formats a patch for its review. Every distinct change is shown, as any could be a fake fix."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from textwrap import dedent

from compile_fix.analysis.alignment import align_sequences, find_gaps
from compile_fix.source.tree import Tree

MAX_REPEATED_CHANGES = 2
PREFERRED_CHARACTERS = 1500  # the number of context lines is reduced until the patch fits

type Row = tuple[str, int, str]  # "-", "+" or " ", the line number in the old file, and the text


def format_patch(before: Tree, after: Tree, *, count_repeats: bool) -> str:
    """With `count_repeats`, a changed line that repeats earlier ones except for its unchanged names is only counted."""
    shape_counts = Counter[str]() if count_repeats else None
    rows_by_title = {}
    for path in after.changed_paths:
        old, new = (tree.read_text(path).split("\n") if tree.exists(path) else [] for tree in (before, after))
        rows = list(_list_rows(old, new, shape_counts))
        if old == new or any(sign != " " for sign, _, _ in rows):
            rows_by_title[f"== {path}{'' if old and new else ' (new)' if new else ' (deleted)'}\n"] = rows
    for context_lines in (12, 6, 3, 2):
        text = "".join(title + "".join(_format_hunks(rows, context_lines)) for title, rows in rows_by_title.items())
        if len(text) <= PREFERRED_CHARACTERS:
            break
    omitted_count = sum(max(count - MAX_REPEATED_CHANGES, 0) for count in (shape_counts or {}).values())
    return text + f"[{omitted_count} more lines have one of these changes, with other operands]" * bool(omitted_count)


def _list_rows(old: list[str], new: list[str], shape_counts: Counter[str] | None) -> Iterator[Row]:
    """A change that is only counted becomes a line of context, with its new text."""
    index = 0
    for old_slice, new_slice in find_gaps(align_sequences(old, new), len(old), len(new)):
        yield from ((" ", number, text) for number, text in enumerate(old[index : old_slice.start], index + 1))
        removed, added, index = old[old_slice], new[new_slice], old_slice.stop
        if shape_counts is None or len(removed) != len(added):
            yield from (("-", number, text) for number, text in enumerate(removed, old_slice.start + 1))
            yield from (("+", old_slice.start + 1, text) for text in added)
            continue
        for number, (old_text, new_text) in enumerate(zip(removed, added, strict=True), old_slice.start + 1):
            shape_counts[shape := _compute_shape(old_text, new_text)] += 1
            is_shown = shape_counts[shape] <= MAX_REPEATED_CHANGES
            yield from [("-", number, old_text), ("+", number, new_text)] if is_shown else [(" ", number, new_text)]
    yield from ((" ", number, text) for number, text in enumerate(old[index:], index + 1))


def _format_hunks(rows: list[Row], context_lines: int) -> Iterator[str]:
    """Each hunk loses the indentation that all its lines share."""
    changed = (index for index, (sign, _, _) in enumerate(rows) if sign != " ")
    shown = {index + offset for index in changed for offset in range(-context_lines, context_lines + 1)}
    for is_shown, group in groupby(range(len(rows)), shown.__contains__):
        if is_shown:
            signs, numbers, texts = zip(*(rows[index] for index in group), strict=True)
            lines = zip(signs, dedent("\n".join(texts)).split("\n"), strict=True)
            yield f"@@ {numbers[0]}\n" + "".join(f"{sign}{text}\n" for sign, text in lines)


def _compute_shape(old_line: str, new_line: str) -> str:
    """Return both lines, with each word that they share replaced by its index."""
    shared_words = [word for word in re.findall(r"\w+", old_line) if word in re.findall(r"\w+", new_line)]
    indexes = {word: f"${index}" for index, word in enumerate(shared_words)}
    return re.sub(r"\w+", lambda match: indexes.get(match[0], match[0]), f"{old_line.strip()}\n{new_line.strip()}")
