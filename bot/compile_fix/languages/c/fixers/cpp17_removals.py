"""Removes what C++17 no longer allows: dynamic exception specifications and the `register` keyword."""

import re
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.text_edit import TextEdit, find_token_index
from compile_fix.analysis.tokens import find_closing_bracket, join_tokens
from compile_fix.records import BreakCause, Diagnostic

NAME = "cpp17_removals"

_IMPLICITLY_NOEXCEPT = re.compile(r"(~ \w+|operator delete( \[ \])?) \([^()]*\)$")


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    for message, create_edits, feature in (
        ("does not allow dynamic exception specifications", _remove_specification, "`throw(...)` lists"),
        ("does not allow 'register' storage class", _remove_register, "`register`"),
    ):
        errors = tuple(error for error in context.diagnostics if message in error.message)
        if edits := tuple(edit for error in errors for edit in create_edits(context.parse_file(error.file), error)):
            explanation = f"C++17 no longer allows {feature}."
            yield Fix(edits, BreakCause.TOOLCHAIN_CHANGE, explanation, errors, is_proven=True)


def _remove_specification(file: ParsedFile, error: Diagnostic) -> Iterator[TextEdit]:
    """A function without a specification can still throw."""
    tokens, index = file.tokens, find_token_index(file.raw, file.tokens, error, "throw")
    if index and tokens[index + 1].text == "(" and (last := find_closing_bracket(tokens, index + 1)):
        if _IMPLICITLY_NOEXCEPT.search(join_tokens(tokens[max(index - 20, 0) : index])):
            yield TextEdit(file.path, tokens[index].start, tokens[last].end, b"noexcept(false)")
        else:
            has_comment = file.raw[tokens[index - 1].end : tokens[index].start].strip()
            start = tokens[index].start if has_comment else tokens[index - 1].end
            yield TextEdit(file.path, start, tokens[last].end, b"")


def _remove_register(file: ParsedFile, error: Diagnostic) -> Iterator[TextEdit]:
    for token in file.lines.get(error.line, ()):
        if token.text == "register":
            yield TextEdit(file.path, token.start, token.end + file.raw.startswith((b" ", b"\t"), token.end), b"")
