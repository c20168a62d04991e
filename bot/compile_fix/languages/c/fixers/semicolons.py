"""Inserts a `;` at the end of a line, if the layout rules out a missing comma or operator."""

import re
from collections.abc import Iterator

from compile_fix.analysis import text_edit
from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.grouping import group_by_key
from compile_fix.analysis.nodes import walk_nodes
from compile_fix.analysis.text_edit import get_line_range, get_line_text, insert_text
from compile_fix.analysis.tokens import Token, Tokens, find_closing_bracket, join_tokens
from compile_fix.languages.c.fixers.support import includes
from compile_fix.languages.c.parsed_file import CParsedFile, as_c_file
from compile_fix.records import BreakCause, Diagnostic

NAME = "semicolons"

MAX_LOOKAHEAD_TOKENS = 100
_EXPECTED = re.compile(r"^expected (?:.*';'|initializer before|(?:primary-)?expression before '}'|function body after)")
_PARSE_ERROR = re.compile(
    r"^expected |storage class specified for parameter|two or more data types|multiple types in one"
)
_HAS_EFFECT = re.compile(r"\w \(|[\w>*&] \w+ (?:$|[,[{])| (?:[-+*/%&|^]?=|<<=?|>>=?|:) |\+\+|--|\( void \)")
_FINAL_TOKEN = re.compile(r"""[\w"')\]}]$|\+\+$|--$""")


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    for unit, errors in group_by_key(context.diagnostics, lambda error: error.translation_unit or error.file).items():
        # Later errors in the same unit are usually follow-up errors.
        first = next((error for error in errors if _PARSE_ERROR.search(error.message)), None)
        candidates = [*_find_token_before_error(context, first)] or [*_find_in_headers(context, unit)] if first else []
        if len(candidates) == 1:
            [(path, token)] = candidates
            explanation = f"A `;` was missing at the end of line {token.line} of `{path}`."
            edit = insert_text(path, token.end, ";")
            yield Fix((edit,), BreakCause.SYNTAX_ERROR, explanation, tuple(errors), is_proven=True)


def _find_token_before_error(context: FixContext, error: Diagnostic) -> Iterator[tuple[str, Token]]:
    """Compilers report either the end of the last valid token or the first unexpected token."""
    file = context.parse_file(error.file)
    if not _EXPECTED.search(error.message) or not isinstance(file, CParsedFile):
        return
    if fixit := next((fixit for fixit in error.fixits if fixit.text == ";"), None):
        limit = get_line_range(file.raw, fixit.line)[0] + fixit.column - 1
    else:
        limit = file.tokens[text_edit.find_token_index(file.raw, file.tokens, error) or 0].start if file.tokens else 0
    last = sum(token.end <= limit for token in file.code_tokens) - 1
    if last >= 0 and _is_statement_end(file, last):
        yield file.path, file.code_tokens[last]


def _find_in_headers(context: FixContext, unit: str) -> Iterator[tuple[str, Token]]:
    """Find each `;` that the grammar misses in a changed header. The compiler reports it in a later file."""
    for path in includes.get_transitive_includes(context, unit):
        diff, file = context.breaking_change.file_diffs.get(path), context.parse_file(path)
        if diff and isinstance(file, CParsedFile) and not as_c_file(diff.old).root.has_error:
            missing = {node.start_byte for node in walk_nodes(file.root, ";") if node.is_missing}
            tokens = enumerate(file.code_tokens)
            yield from ((path, token) for n, token in tokens if token.end in missing and _is_statement_end(file, n))


def _needs_body(tokens: Tokens, last: int) -> bool:
    """After `if (x)` or `else`, a `;` would replace a missing statement with an empty one."""
    return tokens[last].text == "else" or any(
        find_closing_bracket(tokens, index + 1) == last
        for index in range(last)
        if re.search(r"(if|for|(?<!\} )while) \($", join_tokens(tokens[max(index - 1, 0) : index + 2]))
    )


def _get_indent_width(data: bytes, line: int) -> int:
    text = get_line_text(data, line).expandtabs()
    return len(text) - len(text.lstrip())


def _is_statement_end(file: CParsedFile, last: int) -> bool:
    """Return whether the next token is a `}`, or starts a reachable statement that has an effect, on a new line."""
    tokens = file.code_tokens
    token, following = tokens[last], tokens[min(last + 1, len(tokens) - 1)]
    if not _FINAL_TOKEN.search(token.text):
        return False
    if following.text == "}" or following is token:
        return not _needs_body(tokens, last)
    first = last
    while first and tokens[first - 1].text not in (";", "{", "}") and tokens[last].text != "}":
        first -= 1
    line = tokens[first].line if tokens[first].text not in ("if", "for", "while", "else", "case") else token.line
    is_continuation = _get_indent_width(file.raw, following.line) > _get_indent_width(file.raw, line)
    if following.line == token.line or is_continuation or following.text == "{":
        return False
    next_statement = join_tokens(tokens[last + 1 : last + MAX_LOOKAHEAD_TOKENS]).partition(";")[0]
    if tokens[first].text == "return":
        return following.text in ("case", "default") or bool(re.match(r"\w+ : ", next_statement))
    return following.is_keyword or bool(_HAS_EFFECT.search(next_statement))
