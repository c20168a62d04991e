"""Tokens, and operations on token sequences. Offsets count bytes, and lines start at 1."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from compile_fix.analysis.grouping import group_by_key

type TokenKind = Literal["comment", "string", "number", "name", "mark"]
type Tokens = tuple[Token, ...]
type TokenTexts = tuple[str, ...]

_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_LINE_COMMENT = re.compile(rb"(?:^|(?<=\s))(?:#(?! *include)|dnl\b).*")
_WORD = re.compile(rb"""(?P<name>-[^\s()'",;\[\]\\>]+|[\w./$@{}][\w./$@{}+%-]*(?<!\+(?==)))|(?P<mark>\|\||[^\s\\])""")


class Token(NamedTuple):
    text: str  # decoded as Latin-1, which cannot fail
    kind: TokenKind
    start: int
    end: int
    line: int
    is_keyword: bool = False
    is_constant: bool = False  # a reserved name for a value, such as `true`


def tokenize_words(data: bytes) -> Tokens:
    """Split a file that has no grammar, such as a build file, into words and punctuation, without `#` comments."""
    lines = zip(get_line_starts(data), data.split(b"\n"), strict=True)
    return tuple(
        Token(word[0].decode("latin-1"), "name" if word[1] else "mark", start + word.start(), start + word.end(), row)
        for row, (start, line) in enumerate(lines, start=1)
        for word in _WORD.finditer(_LINE_COMMENT.sub(b"", line))
    )


@lru_cache(maxsize=4)
def get_line_starts(data: bytes) -> tuple[int, ...]:
    return (0, *(newline.end() for newline in re.finditer(b"\n", data)))


def get_token_texts(tokens: Iterable[Token]) -> TokenTexts:
    return tuple(token.text for token in tokens)


def join_tokens(tokens: Iterable[Token]) -> str:
    """Join `tokens` with single spaces, so that a pattern matches regardless of formatting."""
    return " ".join(get_token_texts(tokens))


def is_name(token: Token) -> bool:
    return token.kind == "name" and not token.is_keyword and not token.is_constant


def is_literal(token: Token) -> bool:
    return token.kind in ("number", "string") or token.is_constant


def count_identifiers(tokens: Iterable[Token]) -> Counter[str]:
    return Counter(get_token_texts(filter(is_name, tokens)))


def count_calls(tokens: Tokens) -> Counter[str]:
    return Counter(first.text for first, second in pairwise(tokens) if is_name(first) and second.text == "(")


def group_by_line(tokens: Iterable[Token]) -> dict[int, Tokens]:
    lines = group_by_key(tokens, lambda token: token.line)
    return {number: tuple(line) for number, line in lines.items()}


def split_statements(tokens: Tokens) -> Iterator[Tokens]:
    """Split `tokens` after each `;` or `}` that is outside brackets."""
    start = depth = 0
    for end, token in enumerate(tokens, start=1):
        depth = max(0, depth + (token.text in ("(", "{")) - (token.text in (")", "}")))
        if (depth == 0 and token.text in (";", "}")) or end == len(tokens):
            yield tokens[start:end]
            start = end


def find_closing_bracket(tokens: Sequence[Token], index: int) -> int | None:
    """Return the index of the bracket that closes `tokens[index]`."""
    opening, depth = tokens[index].text, 0
    for position in range(index, len(tokens)):
        depth += (tokens[position].text == opening) - (tokens[position].text == _CLOSING_BRACKETS[opening])
        if depth == 0:
            return position
    return None


def is_similar(first: Sequence[str], second: Sequence[str], ratio: float) -> bool:
    return SequenceMatcher(None, first, second).ratio() >= ratio


def subtract_tokens(tokens: Tokens, others: Tokens) -> Tokens:
    """Return the `tokens` whose text is more frequent there than in `others`."""
    extra = Counter(get_token_texts(tokens)) - Counter(get_token_texts(others))
    return tuple(token for token in tokens if token.text in extra)
