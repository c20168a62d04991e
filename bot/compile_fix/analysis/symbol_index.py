"""Finds the declarations of a name. Only files that contain the name are parsed, so tree size has little effect."""

import re
from functools import cache
from itertools import islice

from compile_fix.analysis.file_types import FileTypes
from compile_fix.analysis.masking import Focus
from compile_fix.analysis.parsed_file import Symbol
from compile_fix.source.tree import GrepMatch, Tree

MAX_PARSED_FILES = 200  # for one name


class SymbolIndex:
    def __init__(self, tree: Tree, file_types: FileTypes) -> None:
        self._tree, self._file_types = tree, file_types
        self.find_symbols = cache(self._find_symbols)

    def _find_symbols(self, name: str) -> list[Symbol]:
        """Return the non-local declarations of `name`, definitions first.

        `name` may be qualified with `::` or `.`, and may start with a keyword such as `struct`.
        """
        scope, _, name = name.strip().rpartition(" ")[2].replace(".", "::").rpartition("::")
        if not re.fullmatch(r"~?[\w$]+", name):
            return []
        matches = self._tree.search_word(name, self._file_types.code_globs)
        paths = dict.fromkeys(match.file for match in sorted(matches, key=self._is_probably_reference))
        files = (self._file_types.parse_file(self._tree, path, Focus(frozenset([name]))) for path in paths)
        symbols = [
            symbol
            for file in islice((file for file in files if file.may_declare(name)), MAX_PARSED_FILES)
            for symbol in file.list_symbols(name)
            if not scope or f"::{symbol.scope}".endswith(f"::{scope}")
        ]
        return sorted(symbols, key=lambda symbol: (not symbol.is_definition, symbol.file))

    def list_file_symbols(self, path: str) -> tuple[Symbol, ...]:
        return self._file_types.parse_file(self._tree, path).symbols

    def _is_probably_reference(self, match: GrepMatch) -> bool:
        """Most declarations are unindented or in a header. This order matters only past `MAX_PARSED_FILES`."""
        return match.text[:1].isspace() and self._file_types.is_compilation_unit(match.file)
