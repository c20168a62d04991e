"""Applies the suggestions of rustc and Clippy that have one meaning.

`MachineApplicable` is not sufficient, since it also covers edits such as `.try_into().unwrap()`.
"""

import re
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.text_edit import TextEdit, get_line_range, insert_lines
from compile_fix.records import BreakCause, Diagnostic, DiagnosticKind, FixIt

NAME = "rust_suggestions"

_USE_DECLARATION = re.compile(r"\s*use ([\w:]+);\s*")
# Each of these lints suggests equivalent code, and none can indicate a forgotten statement, as `unused_mut` can.
_STYLE_LINT = re.compile(
    r"clippy::(?:len_zero|needless_(?:borrow|return)|redundant_field_names|clone_on_copy|(?:print|write)_with_newline"
    r"|useless_format)"
)


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    for error in context.diagnostics:
        if not (error.fixits and error.file.endswith(".rs") and context.tree.exists(error.file)):
            continue
        data, first = context.tree.read_bytes(error.file), error.fixits[0]
        if _STYLE_LINT.fullmatch(error.code):
            edits = tuple(_convert_fixit(error.file, data, fixit) for fixit in error.fixits)
            explanation = f"`{error.file}` violated the lint `{error.code}`."
            yield Fix(edits, BreakCause.WARNING_AS_ERROR, explanation, (error,), is_proven=True)
        elif error.kind == DiagnosticKind.UNRESOLVED_NAME and (match := _USE_DECLARATION.fullmatch(first.text)):
            is_first_import = not context.parse_file(error.file).imports
            lines = [first.text.rstrip().encode(), *[b""] * is_first_import]
            edit = insert_lines(error.file, data, get_line_range(data, first.line)[0], lines)
            explanation = f"`{error.file}` needs `use {match[1]}`."
            is_proven = not _was_removed(context, error, match[1].rpartition("::")[2])
            yield Fix((edit,), BreakCause.MISSING_INCLUDE, explanation, (error,), is_proven=is_proven)


def _was_removed(context: FixContext, error: Diagnostic, name: str) -> bool:
    """Return whether the commit removed another declaration or import of `name` from the file of `error`."""
    diff = context.breaking_change.file_diffs.get(error.file)
    if not diff:
        return False
    is_replaced = any(context.breaking_change.get_identifier_replacements(name))
    old_paths = {f"{item.module}::{name}" for item in diff.old.imports if (item.alias or item.name) == name}
    return is_replaced or bool(diff.old.list_symbols(name)) or any(p not in error.fixits[0].text for p in old_paths)


def _convert_fixit(path: str, data: bytes, fixit: FixIt) -> TextEdit:
    start = get_line_range(data, fixit.line)[0] + fixit.column - 1
    end = get_line_range(data, fixit.end_line)[0] + fixit.end_column - 1
    return TextEdit(path, start, end, fixit.text.encode())
