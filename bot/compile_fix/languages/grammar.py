"""A tree-sitter grammar with its query files. Both are loaded on first use, because that is slow."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query


class QueryMatch(NamedTuple):
    nodes: Mapping[str, list[Node]]  # by capture name
    properties: Mapping[str, str | None]  # from the pattern's `#set!` directives

    def get_node(self, capture_name: str) -> Node | None:
        return next(iter(self.nodes.get(capture_name, ())), None)


@dataclass(frozen=True, eq=False)
class Grammar:
    package: str  # has the `queries` directory
    function_name: str  # `module:function` of the function that returns the grammar
    path_separator: str = "."  # in import paths
    is_free_form: bool = False  # whether line breaks never end a statement
    _queries: dict[str, Query] = field(default_factory=dict, init=False)

    def parse_tree(self, data: bytes) -> Node:
        """Query predicates require UTF-8, so each invalid byte is parsed as `?`, which preserves the offsets."""
        from tree_sitter import Parser

        return Parser(self._language).parse(data.decode(errors="surrogateescape").encode(errors="replace")).root_node

    def list_query_files(self, capture_name: str) -> list[str]:
        pattern = re.compile(rf"@{re.escape(capture_name)}(?![\w.])")
        return [name for name, source in self._query_sources.items() if pattern.search(source)]

    def run_query(self, file_name: str, root: Node) -> Iterator[QueryMatch]:
        from tree_sitter import Query, QueryCursor

        if not (query := self._queries.get(file_name)):
            query = self._queries[file_name] = Query(self._language, self._query_sources[file_name])
        for pattern_index, nodes in QueryCursor(query).matches(root):
            yield QueryMatch(nodes, query.pattern_settings(pattern_index))

    @cached_property
    def _language(self) -> Language:
        from tree_sitter import Language

        return Language(resolve_name(self.function_name)())

    @cached_property
    def _query_sources(self) -> dict[str, str]:
        paths = sorted((files(self.package) / "queries").iterdir(), key=lambda path: path.name)
        return {path.name: path.read_text(encoding="utf-8") for path in paths if path.name.endswith(".scm")}
