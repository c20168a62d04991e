"""C and C++ source before preprocessing: tokens, directives and the tree-sitter syntax tree.

Offsets count bytes and lines start at 1. Names are decoded as Latin-1, which cannot fail.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple, cast

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from compile_fix.analysis.nodes import get_node_text
from compile_fix.analysis.tokens import Token, TokenKind, get_line_starts, join_tokens
from compile_fix.languages.c.suffixes import CPP_HEADERS, CPP_SOURCES, HEADERS, SOURCES

PRIMITIVES = frozenset({"bool", "char", "double", "float", "int", "long", "short", "signed", "unsigned", "void"})
CONSTANTS = frozenset({"NULL", "nullptr", "true", "false", "TRUE", "FALSE"})
_KEYWORDS = """alignas alignof asm auto break case catch class const const_cast constexpr continue decltype default
    define defined delete do dynamic_cast elif else endif enum explicit extern final for friend goto if ifdef ifndef
    include inline mutable namespace new noexcept operator override private protected public register reinterpret_cast
    restrict return sizeof static static_cast std struct switch template this throw try typedef typeid typename undef
    union using virtual volatile while __attribute__"""
KEYWORDS = PRIMITIVES | frozenset(_KEYWORDS.split())
GLOBS = tuple(f"*{suffix}" for suffix in SOURCES + HEADERS)


_TOKEN = re.compile(
    rb"""(?P<masked>\s{16,})
      | (?P<comment>/\*.*?(?:\*/|\Z)|//(?:\\\r?\n|[^\r\n])*)
      | (?P<string>(?:u8|[uUL])?(?:R"(?P<fence>\w{0,16})\(.*?\)(?P=fence)"
                                   |"(?:\\\r\n|\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'))
      | (?P<number>\.?\d(?:[eEpP][+-]|'\w|[\w.])*)
      | (?P<name>[A-Za-z_$][\w$]*)
      | (?P<mark>\.\.\.|<<=|>>=|->|::|\+\+|--|<<|>>|&&|\|\||\#\#|[-+*/%&|^!=<>]=|[!-\[\]-~])""",
    re.VERBOSE | re.DOTALL,
)
_DIRECTIVE = re.compile(rb"(?:^|(?<=\A\xef\xbb\xbf))[ \t]*\#[ \t]*(\w+)((?:\\\r?\n|[^\n])*)\n?", re.MULTILINE)
_ONLY_CPP = re.compile(
    rb"^\s*(?:namespace\s|template\s*<|class\s+\w|using\s+\w|(?:public|private):|#\s*include\s*<\w+>)"
    rb"|\w::\w|\b(?:virtual|constexpr|explicit) +\w|[;{:]\s*~\w+\(\)|\) *const *[;{]",
    re.MULTILINE,
)
_CLASS_EXPORT_MACRO = re.compile(rb"(?<=\bclass )[A-Z][A-Z\d_]+(?= +(?!final\b)\w+\s*(?:final\s*)?[:{])")
_NAMES = ("identifier", "field_identifier", "type_identifier", "destructor_name", "operator_name", "primitive_type")


class Directive(NamedTuple):
    """A preprocessor line. Its byte range includes the line ending."""

    keyword: str
    argument: str  # without comments
    start: int
    end: int
    line: int
    depth: int  # the number of enclosing conditionals, not counting the one that it opens, continues or closes


class Include(NamedTuple):
    name: str
    system: bool  # written in angle brackets
    start: int
    end: int
    line: int
    depth: int

    @property
    def operand(self) -> str:
        return f"<{self.name}>" if self.system else f'"{self.name}"'


def is_source(path: str) -> bool:
    """Return whether `path` is a translation unit."""
    return path.endswith(SOURCES)


def is_header(path: str) -> bool:
    return path.endswith(HEADERS)


def is_code(path: str) -> bool:
    return path.endswith(SOURCES + HEADERS)


def is_cpp(path: str, data: bytes = b"") -> bool:
    """Decide by the suffix of `path`, or for a `.h` file by `data`."""
    if path.endswith(".h"):
        return bool(_ONLY_CPP.search(blank_comments(data)))
    return path.endswith(CPP_SOURCES + CPP_HEADERS)


# Tokens. They come from a lexer, since a macro's body is one leaf of the syntax tree.


def tokenize_source(data: bytes, comments: bool = False) -> tuple[Token, ...]:
    """`data` can be any fragment, such as one line of a diff."""
    starts = get_line_starts(data)
    return tuple(
        Token(text, cast(TokenKind, match.lastgroup), *match.span(), line, text in KEYWORDS, text in CONSTANTS)
        for match in _TOKEN.finditer(data)
        if match.lastgroup != "masked" and (comments or match.lastgroup != "comment")
        for text, line in [(match[0].decode("latin-1"), bisect_right(starts, match.start()))]
    )


def join_node_tokens(node: Node) -> str:
    return join_tokens(tokenize_source(node.text or b""))


def blank_comments(data: bytes) -> bytes:
    """Replace comments with spaces, which preserves offsets and line numbers."""
    return _TOKEN.sub(lambda match: re.sub(rb"[^\r\n]", b" ", match[0]) if match["comment"] else match[0], data)


def parse_directives(data: bytes) -> tuple[Directive, ...]:
    result, depth, starts = [], 0, get_line_starts(data)
    for match in _DIRECTIVE.finditer(blank_comments(data)):
        keyword, argument = match[1].decode(), match[2].strip().decode(errors="surrogateescape")
        depth -= depth > 0 and keyword.startswith(("el", "endif"))
        result.append(Directive(keyword, argument, *match.span(), bisect_right(starts, match.start()), depth))
        depth += keyword.startswith(("if", "el"))
    return tuple(result)


def parse_includes(directives: Iterable[Directive]) -> list[Include]:
    return [
        Include(match[2], match[1] == "<", directive.start, directive.end, directive.line, directive.depth)
        for directive in directives
        if directive.keyword == "include" and (match := re.match(r'([<"])(.+?)[>"]', directive.argument))
    ]


# The syntax tree. Macros and conditionals can leave ERROR nodes in it, so a lookup can return None.


def parse_syntax_tree(data: bytes, *, cpp: bool) -> Node:
    """The macro in `class EXPORT Name {` is blanked, because the grammar would read the members as a function body."""
    data = _CLASS_EXPORT_MACRO.sub(lambda match: b" " * len(match[0]), data) if cpp else data
    return Parser(Language((tree_sitter_cpp if cpp else tree_sitter_c).language())).parse(data).root_node


def find_name_node(node: Node | None) -> Node | None:
    """Return the unqualified name that a definition, a declaration or a declarator introduces."""
    while node and node.type not in _NAMES:
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        if not inner and node.type in ("parenthesized_declarator", "reference_declarator", "attributed_declarator"):
            inner = next((child for child in node.named_children if not child.type.startswith(("ms_", "comm"))), None)
        node = inner
    return node


def get_declared_name(node: Node | None) -> str:
    return get_node_text(find_name_node(node))


def find_function_declarator(node: Node) -> Node | None:
    """Return the declarator with the function's parameters, or None for a function pointer."""
    name = find_name_node(node)
    outer = name.parent if name else None
    while outer and outer.type in ("qualified_identifier", "template_function", "template_method"):
        outer = outer.parent
    return outer if outer and outer.type == "function_declarator" else None
