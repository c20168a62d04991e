"""Removes an import whose last use the breaking change removed."""

import re
from collections.abc import Iterator

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.text_edit import TextEdit, get_line_range
from compile_fix.records import BreakCause, DiagnosticKind

NAME = "unused_imports"


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    for error in context.list_diagnostics(DiagnosticKind.UNUSED):
        if not (diff := context.breaking_change.file_diffs.get(error.file)):
            continue
        file = context.parse_file(error.file)
        start, end = get_line_range(file.raw, error.line)
        text = file.raw[start:end].strip()  # either a whole statement, or one member of a group
        spellings = ((item, file.raw[item.start : item.end], f'"{item.module}"'.encode()) for item in file.imports)
        imports = [item for item, statement, member in spellings if text in (statement, member)]
        if len(imports) != 1:
            continue
        name = imports[0].alias or imports[0].name or re.split(r"\W", imports[0].module)[-1]
        has_attribute = file.raw[:start].rstrip().endswith(b"]")  # it would apply to the next item
        is_unused = all(token.line == error.line for token in file.tokens if token.text == name)
        if is_unused and not has_attribute and any(token.text == name for token in diff.deleted_tokens):
            explanation = f"The commit removed the last use of `{name}` in `{error.file}`, but not its import."
            edit, is_proven = TextEdit(error.file, start, end, b""), not _drops_statement(diff, name)
            yield Fix((edit,), BreakCause.WARNING_AS_ERROR, explanation, (error,), is_proven=is_proven)


def _drops_statement(diff: FileDiff, name: str) -> bool:
    """Return whether a use of `name` was deleted from a remaining function with no replacement, perhaps by mistake."""
    uses = (token for hunk in diff.hunks if not hunk.new for token in hunk.old if token.text == name)
    functions = filter(None, (diff.old.find_function_at(token.start) for token in uses))
    return any(diff.new.list_symbols(function.name) for function in functions)
