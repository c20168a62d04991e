"""One version of one file as tokens and symbols. Comments and formatting are left out."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Literal

from compile_fix.analysis.grouping import group_by_key
from compile_fix.analysis.tokens import Tokens, group_by_line, join_tokens, tokenize_words

if TYPE_CHECKING:
    from tree_sitter import Node

type SymbolKind = Literal["function", "variable", "field", "type", "enumerator", "macro", "namespace"]
type StatementKind = Literal["import", "directive", "declaration", "discard", "deallocation", "other"]


@dataclass(frozen=True)
class Symbol:
    name: str
    kind: SymbolKind
    file: str
    line: int
    end_line: int
    is_definition: bool
    start: int  # the byte range of the whole declaration, including its body
    end: int
    scope: str = ""  # the enclosing namespaces and types, joined by "::" in every language
    is_static: bool = False

    @property
    def owner(self) -> str:
        """The innermost name in `scope`."""
        return self.scope.rpartition("::")[2]


@dataclass(frozen=True)
class Import:
    """One imported item. A statement that imports several items gives one record for each."""

    module: str  # as written, without quotes
    name: str  # "" for the module itself, and "*" for all of its members
    alias: str
    line: int
    start: int  # the byte range of the whole statement
    end: int


@dataclass(frozen=True)
class Assertion:
    """An assertion or the declaration of a test."""

    tokens: Tokens  # its name, then its arguments
    is_compile_time: bool = False


@dataclass(frozen=True, eq=False)
class ParsedFile:
    """A file without a grammar. `Language.parse_source` returns a subclass that overrides the syntax properties."""

    path: str
    raw: bytes  # empty if the file does not exist
    masked: bytes = b""  # for a large file, `raw` with the irrelevant lines replaced by spaces

    @cached_property
    def data(self) -> bytes:
        """What is parsed: `raw` with masked and unconditionally disabled code replaced by spaces."""
        return self.masked or self.raw

    @cached_property
    def tokens(self) -> Tokens:
        return tokenize_words(self.data)

    @cached_property
    def root(self) -> Node | None:
        return None

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        """The declarations outside function bodies, in source order."""
        return ()

    @cached_property
    def imports(self) -> tuple[Import, ...]:
        return ()

    @cached_property
    def import_lines(self) -> tuple[int, ...]:
        """The line numbers of the imports and of the conditions that enclose them."""
        return ()

    @cached_property
    def ignores_whitespace(self) -> bool:
        """Whether line breaks and indentation between the tokens have no meaning."""
        return False

    def find_captures(self, name: str) -> tuple[Node, ...]:
        """Return the nodes that the language captures as `@name`, in source order."""
        return ()

    @cached_property
    def assertions(self) -> tuple[Assertion, ...]:
        return ()

    def classify_statement(self, tokens: Tokens) -> StatementKind:
        """Classify one statement or line. A "discard" only marks a variable as used."""
        return "other"

    def declares_variable(self, name: str, line: int) -> bool:
        """Return whether `line` declares `name` as a variable or a parameter, which `symbols` may omit."""
        return False

    def is_pure_function(self, name: str) -> bool:
        """Return whether `name` is a standard library function without side effects."""
        return False

    def list_condition_names(self, line: int) -> list[str]:
        """Return the names in the compile-time conditions that enclose `line`."""
        return []

    def is_conditional(self, line: int) -> bool:
        """Return whether some build configurations omit `line`."""
        return False

    def may_declare(self, name: str) -> bool:
        """Return False if the file certainly does not declare `name`. This must be cheaper than `symbols`."""
        return True

    @cached_property
    def lines(self) -> dict[int, Tokens]:
        return group_by_line(self.tokens)

    def list_symbols(self, name: str) -> list[Symbol]:
        return self._symbols_by_name.get(name, [])

    @cached_property
    def _symbols_by_name(self) -> dict[str, list[Symbol]]:
        return group_by_key(self.symbols, attrgetter("name"))

    def contains_word(self, word: str) -> bool:
        return bool(re.search(rb"(?<!\w)%s(?!\w)" % re.escape(word.encode(errors="surrogateescape")), self.raw))

    def get_symbol_tokens(self, symbol: Symbol) -> Tokens:
        return self.get_tokens_between(symbol.start, symbol.end)

    def get_tokens_between(self, start: int, end: int) -> Tokens:
        first, last = (bisect_left(self.tokens, offset, key=attrgetter("start")) for offset in (start, end))
        return self.tokens[first:last]

    def get_function_body(self, function: Symbol) -> str:
        """Return the joined tokens between the braces of `function`."""
        return join_tokens(self.get_symbol_tokens(function)).partition("{")[2].rpartition("}")[0].strip()

    def find_function_at(self, offset: int) -> Symbol | None:
        """Return the function whose body contains the byte at `offset`."""
        index = bisect_right(self._function_bodies, offset, key=lambda entry: entry[0].start)
        return next((function for body, function in self._function_bodies[index - 1 : index] if offset in body), None)

    def find_function_on_line(self, line: int) -> Symbol | None:
        return self._function_by_line.get(line)

    @cached_property
    def _function_by_line(self) -> dict[int, Symbol]:
        functions = (function for _, function in reversed(self._function_bodies))
        return {line: function for function in functions for line in range(function.line, function.end_line + 1)}

    @cached_property
    def _function_bodies(self) -> list[tuple[range, Symbol]]:
        return [
            (range(brace.start, symbol.end), symbol)
            for symbol in self.symbols
            if symbol.kind == "function" and symbol.is_definition
            if (brace := next((token for token in self.get_symbol_tokens(symbol) if token.text == "{"), None))
        ]
