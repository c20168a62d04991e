"""A source file whose tokens, symbols and imports come from its language's `queries/syntax.scm`.

| Capture | Node |
|---|---|
| `@string`, `@constant` | a literal. A string is one token, except for each `@interpolation` child |
| `@symbol.KIND` | a declaration with a `@name`, and optionally a `@body` and an `@owner` type |
| `@scope` | qualifies the symbols inside it with its `@name`, as types and namespaces do |
| `@package` | qualifies all symbols of the file |
| `@local` | code whose declarations are omitted, as those in a `@body` are, unless a pattern has `#set! nonlocal` |
| `@import` | an import statement |
| `@import.module`, `@import.name`, `@import.alias` | one item. `#set! name` gives a name that has no node |
| `@import.path` | a qualified name that holds both the module and the name |
| `@import.group` | prefixes the items inside it with its `@import.prefix` |
| `@conditional` | code that some build configurations omit |
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from compile_fix.analysis.nodes import get_line_span
from compile_fix.analysis.parsed_file import Assertion, Import, ParsedFile, StatementKind, Symbol, SymbolKind
from compile_fix.analysis.tokens import Token, TokenKind, Tokens, get_line_starts, join_tokens
from compile_fix.languages.grammar import Grammar, QueryMatch

if TYPE_CHECKING:
    from tree_sitter import Node

# In order of precedence, for a name that several patterns match.
_SYMBOL_KINDS: tuple[SymbolKind, ...] = ("function", "type", "enumerator", "macro", "namespace", "field", "variable")
_WORD_PATTERN = re.compile(rb"(?P<number>\.?\d)|(?P<name>[#@`]?[\w\x80-\xff]|\$(?!\{))")
_HIDDEN_TOKEN_PATTERN = re.compile(rb"(?P<bom>\A\xef\xbb\xbf)|[\w$\x80-\xff]+|\S")


@dataclass(frozen=True, eq=False)
class GrammarFile(ParsedFile):
    grammar: Grammar = field(kw_only=True)
    _matches_by_query_file: dict[str, list[QueryMatch]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def root(self) -> Node:
        return self.grammar.parse_tree(self.data)

    def find_captures(self, name: str) -> tuple[Node, ...]:
        nodes = {node.id: node for match in self.find_matches(name) for node in match.nodes[name]}
        return tuple(sorted(nodes.values(), key=lambda node: (node.start_byte, -node.end_byte)))

    def find_matches(self, capture_name: str) -> Iterator[QueryMatch]:
        """Yield the query matches that include `@capture_name`."""
        for file_name in self.grammar.list_query_files(capture_name):
            if file_name not in self._matches_by_query_file:
                self._matches_by_query_file[file_name] = list(self.grammar.run_query(file_name, self.root))
            yield from (match for match in self._matches_by_query_file[file_name] if capture_name in match.nodes)

    @cached_property
    def ignores_whitespace(self) -> bool:
        return self.grammar.is_free_form

    def is_conditional(self, line: int) -> bool:
        return any(first <= line <= last for first, last in map(get_line_span, self.find_captures("conditional")))

    # Tokens

    @cached_property
    def tokens(self) -> Tokens:
        constants = {node.id for node in self.find_captures("constant")}
        line_starts = get_line_starts(self.data)
        tokens = []
        for start, end, kind, node in self._split_source():
            word = _WORD_PATTERN.match(self.data, start, end)
            kind = kind or ("mark" if not word else "number" if word["number"] else "name")
            is_constant = node is not None and node.id in constants
            is_keyword = kind == "name" and not is_constant and not (node and "identifier" in node.type)
            text, line = self.data[start:end].decode("latin-1"), bisect_right(line_starts, start)
            tokens.append(Token(text, kind, start, end, line, is_keyword, is_constant))
        return tuple(token for token in tokens if token.kind != "comment" and token.text)

    def _split_source(self) -> Iterator[tuple[int, int, TokenKind | None, Node | None]]:
        """Yield the byte range of each token. Grammars hide some tokens, so the text between leaves is split too."""
        offset = 0
        for start, end, kind, node in [*self._walk_leaves(), (len(self.data), len(self.data), None, None)]:
            if offset < start:
                hidden_tokens = _HIDDEN_TOKEN_PATTERN.finditer(self.data, offset, start)
                yield from ((*match.span(), None, None) for match in hidden_tokens if not match["bom"])
            if kind or not self.data[start:end].isspace():
                yield start, end, kind, node
            offset = end

    def _walk_leaves(self) -> Iterator[tuple[int, int, TokenKind | None, Node | None]]:
        strings, interpolations = ({node.id for node in self.find_captures(n)} for n in ("string", "interpolation"))
        stack: list[Node | tuple[int, int]] = [*reversed(self.root.children)]
        while stack:
            node = stack.pop()
            if isinstance(node, tuple):
                yield *node, "string", None
            elif node.id in strings:
                end = node.end_byte
                for child in reversed([child for child in node.children if child.id in interpolations]):
                    stack += [(child.end_byte, end), child]
                    end = child.start_byte
                stack.append((node.start_byte, end))
            elif node.type.endswith("comment"):
                yield *node.byte_range, "comment", node
            elif node.child_count:
                stack += reversed(node.children)
            else:
                yield *node.byte_range, None, node

    # Guards. `queries/guards.scm` has these captures.

    @cached_property
    def assertions(self) -> tuple[Assertion, ...]:
        return tuple(Assertion(self.get_tokens_between(*node.byte_range)) for node in self.find_captures("assertion"))

    def classify_statement(self, tokens: Tokens) -> StatementKind:
        return self._statement_kinds.get(tokens[0].line, "other")

    def declares_variable(self, name: str, line: int) -> bool:
        nodes = self.find_captures("variable")
        return any(get_line_span(node)[0] == line and self._get_text(node) == name for node in nodes)

    @cached_property
    def _statement_kinds(self) -> dict[int, StatementKind]:
        """The kind of the statement that starts on each line."""
        kinds: tuple[StatementKind, ...] = ("declaration", "discard")
        kind_by_line = {get_line_span(node)[0]: kind for kind in kinds for node in self.find_captures(kind)}
        return kind_by_line | dict.fromkeys(self.import_lines, "import")

    # Symbols

    @cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(self._bodies_by_symbol)

    def get_function_body(self, function: Symbol) -> str:
        body = self._bodies_by_symbol.get(function)
        tokens = self.get_tokens_between(*body.byte_range) if body else ()
        return join_tokens(tokens[1:-1] if tokens and tokens[0].text == "{" else tokens)

    @cached_property
    def _function_bodies(self) -> list[tuple[range, Symbol]]:
        return [(range(*body.byte_range), symbol) for symbol, body in self._bodies_by_symbol.items() if body]

    @cached_property
    def _bodies_by_symbol(self) -> dict[Symbol, Node | None]:
        scope_names = {
            node.id: self._get_text(match.get_node("name"))
            for capture_name in ("scope", "symbol.type", "symbol.namespace")
            for match in self.find_matches(capture_name)
            for node in match.nodes[capture_name]
        }
        local_ids = {node.id for capture_name in ("local", "body") for node in self.find_captures(capture_name)}
        package = [self._get_text(node) for node in self.find_captures("package")[:1]]
        entries: dict[int, tuple[Symbol, Node | None]] = {}  # by the offset of the name
        for kind in _SYMBOL_KINDS:
            for match in self.find_matches(f"symbol.{kind}"):
                node, name, body = match.nodes[f"symbol.{kind}"][0], match.nodes["name"][0], match.get_node("body")
                ancestor_ids = [ancestor.id for ancestor in self._list_ancestors(node)]
                is_local = "nonlocal" not in match.properties and not local_ids.isdisjoint(ancestor_ids)
                if not is_local and (body or name.start_byte not in entries):
                    scopes = [*package, *map(scope_names.get, ancestor_ids), self._get_text(match.get_node("owner"))]
                    symbol = Symbol(
                        self._get_text(name),
                        kind,
                        self.path,
                        *get_line_span(node),
                        is_definition=kind != "function" or body is not None,
                        start=node.start_byte,
                        end=node.end_byte,
                        scope="::".join(filter(None, scopes)).replace(".", "::"),
                    )
                    entries[name.start_byte] = symbol, body
        return dict(entries[offset] for offset in sorted(entries))

    # Imports

    @cached_property
    def imports(self) -> tuple[Import, ...]:
        statements = {node.id: node for node in self.find_captures("import")}
        prefixes = {
            match.nodes["import.group"][0].id: self._get_text(match.get_node("import.prefix"))
            for match in self.find_matches("import.group")
        }
        imports = {}
        for match in (*self.find_matches("import.module"), *self.find_matches("import.path")):
            item = match.get_node("import.path") or match.nodes["import.module"][0]
            ancestor_ids = [ancestor.id for ancestor in self._list_ancestors(item)]
            if not (statement := next(filter(None, map(statements.get, ancestor_ids)), None)):
                continue  # the statement has a syntax error
            parts = [*filter(None, map(prefixes.get, ancestor_ids)), self._get_text(item).strip("\"'`")]
            module = self.grammar.path_separator.join(parts)
            name = self._get_text(match.get_node("import.name")) or match.properties.get("name") or ""
            if "import.path" in match.nodes and self.grammar.path_separator in module:
                module, _, name = module.rpartition(self.grammar.path_separator)
            alias = self._get_text(match.get_node("import.alias"))
            offset = (match.get_node("import.name") or match.get_node("import.alias") or item).start_byte
            imports[offset] = Import(module, name, alias, get_line_span(statement)[0], *statement.byte_range)
        return tuple(imports[offset] for offset in sorted(imports))

    @cached_property
    def import_lines(self) -> tuple[int, ...]:
        spans = map(get_line_span, self.find_captures("import"))
        return tuple(dict.fromkeys(line for first, last in spans for line in range(first, last + 1)))

    def _get_text(self, node: Node | None) -> str:
        return self.data[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def _list_ancestors(self, node: Node) -> list[Node]:
        """Return the nodes that contain `node`, outermost first."""
        ancestors: list[Node] = []
        current: Node | None = self.root
        while current and current != node:
            ancestors.append(current)
            current = current.child_with_descendant(node)
        return ancestors
