"""Inserts includes and feature macros at the top of a file, following its existing order."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

from compile_fix.analysis.file_types import get_file_stem
from compile_fix.analysis.text_edit import BOM, TextEdit, get_line_range, insert_lines
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.languages.c.syntax import Include, tokenize_source

CONFIG_HEADER = re.compile(r"config\.h$|\b(?:stdafx|pch|precomp\w*)\.h")  # must come before all others
FEATURE_MACRO = re.compile(r"_\w+_SOURCE\b|_FILE_OFFSET_BITS\b")


def add_includes(file: CParsedFile, condition_by_operand: Mapping[str, str], line: int) -> list[TextEdit]:
    """Include each operand above `line`, inside its #if directive if it has one."""
    first_brace = next((token.line for token in file.code_tokens if token.text == "{"), line)
    conditions = file.get_conditions(line)
    above = [include for include in file.includes if include.line < min(line, first_brace)]
    visible = [item for item in above if all(branch in conditions for branch in file.get_conditions(item.line))]
    unconditional = [include for include in visible if not file.is_conditional(include.line)]
    lines_by_offset: dict[int, list[bytes]] = defaultdict(list)
    for operand in sorted(condition_by_operand, key=lambda operand: (operand[0] != "<", operand)):
        # The header of an optional library belongs under the same condition as that library's other headers.
        library = [item for item in visible if "/" in operand and _get_group(item.operand) == _get_group(operand)]
        neighbors = [include for include in library if include in unconditional] or library or unconditional
        offset = _find_insert_offset(file, neighbors, operand) if neighbors else find_preamble_end(file, line)
        condition = condition_by_operand[operand]
        texts = [condition, f"#include {operand}", "#endif"] if condition else [f"#include {operand}"]
        lines_by_offset[offset] += [text.encode(errors="surrogateescape") for text in texts]
    return [
        insert_lines(file.path, file.raw, offset, lines if visible else add_blank_lines(file.raw, offset, lines))
        for offset, lines in lines_by_offset.items()
    ]


def define_feature(file: CParsedFile, definition: str) -> list[TextEdit]:
    """Define a macro before the first include, and remove its other unconditional definitions."""
    stale = [
        TextEdit(file.path, directive.start, directive.end, b"")
        for directive in file.directives
        if directive.keyword == "define" and directive.argument.split()[:1] == definition.split()[:1]
        if not directive.depth
    ]
    start = min((directive.start for directive in file.directives), default=find_preamble_end(file, 1))
    return [insert_lines(file.path, file.raw, start, [f"#define {definition}".encode()]), *stale]


def find_preamble_end(file: CParsedFile, line: int) -> int:
    """Return the offset after the header comment, the include guard, the feature macros and the includes."""
    guard_depth, line = int(bool(file.include_guard)), min([line, *(token.line for token in file.code_tokens[:1])])
    offset, is_pending = _find_header_comment_end(file), False
    for directive in (directive for directive in file.directives if directive.line < line):
        is_pending |= bool(
            directive == file.include_guard
            or directive.keyword == "include"
            or directive.argument == "once"
            or FEATURE_MACRO.match(directive.argument)
        )
        if is_pending and directive.depth <= guard_depth and not directive.keyword.startswith(("if", "el")):
            offset, is_pending = directive.end, False
    return offset


def add_blank_lines(data: bytes, offset: int, lines: list[bytes]) -> list[bytes]:
    """Surround `lines` with blank lines where `data` has none at `offset`."""
    above, below = data[:offset].removeprefix(BOM).splitlines()[-1:], data[offset:].splitlines()[:1]
    return [b""] * bool(above and above[0].strip()) + lines + [b""] * bool(below and below[0].strip())


def _find_header_comment_end(file: CParsedFile) -> int:
    """A comment directly above code describes that code, and not the file."""
    tokens = [*tokenize_source(file.raw[: file.tokens[0].start], comments=True), file.tokens[0]] if file.tokens else []
    pairs = pairwise(tokens)
    starts = (b.line for a, b in pairs if tokens[-1].text == "#" or file.raw.count(b"\n", a.end, b.start) > 1)
    return get_line_range(file.raw, max(starts, default=1))[0]


def _find_insert_offset(file: CParsedFile, present: list[Include], operand: str) -> int:
    """Insert into the most similar group of adjacent includes. The file's own header and `config.h` stay first."""
    is_system = operand[0] == "<"
    pinned = [include for include in present if CONFIG_HEADER.search(include.name)]
    if get_file_stem(present[0].name) == get_file_stem(file.path) and not present[0].system:
        pinned.insert(0, present[0])
    movable = [include for include in present if not pinned or include.line > pinned[-1].line]
    similar = [include for include in movable if include.system == is_system]
    if not (similar := [item for item in similar if _get_group(item.operand) == _get_group(operand)] or similar):
        return movable[0].start if is_system and movable else present[-1].end
    group = [include for index, include in enumerate(similar) if include.line - index == similar[0].line]
    is_sorted = all(first.name <= second.name for first, second in pairwise(group))
    return next((include.start for include in group if is_sorted and include.operand > operand), group[-1].end)


def _get_group(operand: str) -> tuple[str, bool]:
    """Headers are sorted together if they have the same directory, and all or none have a suffix."""
    return posixpath.dirname(operand[1:-1]), "." in operand
