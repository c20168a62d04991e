"""Parses function signatures from tokens, which also works with macros and old-style definitions."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.tokens import Tokens, TokenTexts, find_closing_bracket, get_token_texts, is_name

_IGNORED_WORDS = {"static", "extern", '"C"', "inline", "virtual", "explicit", "friend", "struct", "register"}
_QUALIFIERS = {"const", "volatile", "union", "enum", "class", "typename"}
_DEPTH_BY_BRACKET = {"(": 1, "[": 1, "{": 1, "<": 1, ")": -1, "]": -1, "}": -1, ">": -1, ">>": -2}


class Signature(NamedTuple):
    prefix: Tokens  # the specifiers, the return type and the qualified name
    parameters: Tokens  # with their parentheses
    suffix: Tokens  # up to the body or the semicolon

    @property
    def return_type(self) -> TokenTexts:
        words = get_token_texts(self.prefix)[:-1]
        while words[-1:] == ("::",):
            words = words[:-2]
        return tuple(word for word in words if word not in _IGNORED_WORDS)

    @property
    def parameter_types(self) -> tuple[TokenTexts, ...]:
        return tuple(words for words in map(_get_type, _split_parameters(self.parameters[1:])) if words != ("void",))

    @property
    def is_old_style(self) -> bool:
        """As in `f(a, b) int a; char *b; {`."""
        return ";" in get_token_texts(self.suffix)


def parse_signature(file: ParsedFile, symbol: Symbol) -> Signature | None:
    tokens = file.get_symbol_tokens(symbol)
    texts = get_token_texts(tokens)
    opening = next((n for n in range(1, len(texts)) if texts[n - 1 : n + 1] == (symbol.name, "(")), None)
    if symbol.kind != "function" or opening is None or (closing := find_closing_bracket(tokens, opening)) is None:
        return None
    terminators = ("{", ":") if symbol.is_definition else (";", ",")
    suffix = takewhile(lambda token: token.text not in terminators, tokens[closing + 1 :])
    return Signature(tokens[:opening], tokens[opening : closing + 1], tuple(suffix))


def _split_parameters(tokens: Tokens) -> Iterator[Tokens]:
    """`tokens` end with the closing parenthesis."""
    depth = start = 0
    for index, token in enumerate(tokens):
        if depth <= 0 and token.text in (",", ")") and index > start:
            yield tokens[start:index]
            start = index + 1
        depth += _DEPTH_BY_BRACKET.get(token.text, 0)


def _get_type(parameter: Tokens) -> TokenTexts:
    """Return `parameter` without its name and its default value."""
    tokens = [token for token in takewhile(lambda token: token.text != "=", parameter) if token.text != "struct"]
    *type_tokens, last = [*takewhile(lambda token: token.text != "[", tokens)] or parameter
    is_named = is_name(last) and set(get_token_texts(type_tokens)) - _QUALIFIERS and type_tokens[-1].text != "::"
    return get_token_texts(token for token in tokens if not (is_named and token is last))
