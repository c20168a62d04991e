"""The defaults for a language that has a tree-sitter grammar."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.languages.grammar import Grammar
from compile_fix.languages.grammar_file import GrammarFile
from compile_fix.protocols import Language
from compile_fix.records import Diagnostic

if TYPE_CHECKING:
    from compile_fix.analysis.imports import ImportResolver


class GrammarLanguage(Language):
    grammar: Grammar
    resolver_name: str  # `module:Class` of the `ImportResolver`, which is imported on first use

    def parse_source(self, path: str, data: bytes) -> ParsedFile:
        return GrammarFile(path, data, grammar=self.grammar)

    def format_diagnostic_label(self, diagnostic: Diagnostic) -> str:
        return diagnostic.code if diagnostic.file.endswith(self.source_suffixes) else ""

    def load_import_resolver(self) -> ImportResolver:
        return cast("ImportResolver", resolve_name(self.resolver_name)())
