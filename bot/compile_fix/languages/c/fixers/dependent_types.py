"""Inserts the `typename` that C++ requires before a dependent type name."""

import re
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.text_edit import find_token_index, insert_text
from compile_fix.analysis.tokens import get_token_texts
from compile_fix.records import BreakCause

NAME = "dependent_types"

_MISSING_TYPENAME = re.compile(r"^(?:need 'typename' before|missing 'typename' prior to dependent type name) '(.+?)'")


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    for error in context.diagnostics:
        if not (match := _MISSING_TYPENAME.search(error.message)):
            continue
        file = context.parse_file(error.file)
        if (index := find_token_index(file.raw, file.tokens, error)) is None:
            continue
        while "::" in get_token_texts(file.tokens[index - 1 : index + 1]):
            index -= 1
        # The failed declaration leaves its name undeclared on later lines.
        names = get_token_texts(file.lines[error.line])
        follow_up_errors = [
            other
            for other in context.diagnostics
            if other.file == error.file and (other.line == error.line or other.symbol in names)
            if not _MISSING_TYPENAME.search(other.message)
        ]
        edit = insert_text(error.file, file.tokens[index].start, "typename ")
        explanation = f"In `{error.file}`, the dependent type `{match[1]}` needs `typename`."
        yield Fix((edit,), BreakCause.SYNTAX_ERROR, explanation, (error, *follow_up_errors), is_proven=True)
