"""Detects casts that only hide the error.

In old code that a newer compiler rejects, a cast keeps the existing behavior, so it is a warning. In code that the
breaking change edited, it hides a mistake.
"""

import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.file_diff import DiffHunk, FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.nodes import get_line_span, get_node_text
from compile_fix.analysis.tokens import count_identifiers
from compile_fix.languages.c.guards.messages import filter_by_message
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.records import DiagnosticKind, Finding

NAME = "casts"
_create_finding = partial(create_finding, NAME)

_MISMATCH_MESSAGE = (
    r"-W(int-conversion|incompatible|int-to-pointer|pointer-to-int)|(invalid conversion|cannot convert).*\*"
)
_VOID_POINTER_MESSAGE = r"from '(const )?void ?\*'"
_BYTE_POINTERS_MESSAGE = r"(char|int8_t|byte) ?\*.*(char|int8_t|byte) ?\*"


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for diff in context.list_diffs(CParsedFile):
        hunk_by_line = {token.line: hunk for hunk in diff.hunks for token in hunk.new}
        for kind, line in _find_added_casts(diff):
            yield from _check_cast(context, diff, hunk_by_line[line], kind, line)


def _find_added_casts(diff: FileDiff) -> Iterator[tuple[str, int]]:
    """Yield the kind and line of each cast. The kind is a C++ cast keyword, "void", "pointer" or "value"."""
    yield from ((token.text, token.line) for token in diff.added_tokens if re.fullmatch(r"\w+_cast", token.text))
    for node in diff.find_added_nodes("cast_expression"):
        if (target := node.child_by_field_name("type")) and diff.starts_with_inserted_token(target):
            type_text = get_node_text(target)
            kind = "void" if type_text == "void" else "pointer" if re.search(r"[*&]", type_text) else "value"
            yield kind, get_line_span(target)[0]


def _check_cast(context: GuardContext, diff: FileDiff, hunk: DiffHunk, kind: str, line: int) -> Iterator[Finding]:
    errors, commit_names = context.get_hunk_errors(diff, hunk), context.breaking_change.added_names
    is_new_code = not commit_names.isdisjoint(count_identifiers(hunk.old))
    if kind == "const_cast" or (kind == "pointer" and errors.filter_by_kind(DiagnosticKind.MUTABILITY)):
        yield _create_finding(diff.path, line, "casts away const", reject=is_new_code)
    elif filter_by_message(errors, "-Wswitch|private|protected"):
        yield _create_finding(diff.path, line, "adds a cast that bypasses a compiler check", reject=True)
    elif kind == "void" and errors.filter_by_kind(DiagnosticKind.UNUSED_RESULT):
        reject = not commit_names.isdisjoint({"nodiscard", "warn_unused_result"})
        yield _create_finding(diff.path, line, "still ignores the result", reject=reject)
    elif filter_by_message(errors, _MISMATCH_MESSAGE) and not filter_by_message(errors, _VOID_POINTER_MESSAGE):
        is_safe = kind in ("static_cast", "dynamic_cast") or filter_by_message(errors, _BYTE_POINTERS_MESSAGE)
        yield _create_finding(diff.path, line, "casts away a type mismatch", reject=is_new_code and not is_safe)
