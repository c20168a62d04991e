"""TypeScript and JavaScript."""

from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.log import LogLine
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.languages.grammar import Grammar
from compile_fix.languages.grammar_file import GrammarFile
from compile_fix.languages.grammar_language import GrammarLanguage
from compile_fix.languages.typescript import bundlers, tsc
from compile_fix.languages.typescript.task_output import TaskOutput
from compile_fix.records import Diagnostic

# For files that may contain JSX. It shares the queries, but has no `<Type>value` assertion.
_TSX_GRAMMAR = Grammar(__name__, "tree_sitter_typescript:language_tsx")


class TypeScript(GrammarLanguage):
    name = "typescript"
    display_name = "TypeScript"
    source_suffixes = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
    interface_suffixes = (".d.ts", ".d.mts", ".d.cts")
    grammar = Grammar(__name__, "tree_sitter_typescript:language_typescript")
    resolver_name = f"{__name__}.imports:TypeScriptImports"
    log_triggers = (*tsc.TRIGGERS, *bundlers.TRIGGERS)
    command_rules = (
        (r"(?:tsc|tsgo|vue-tsc) (?!-v |--version )|(?:vite|next) build ", CommandKind.COMPILE),
        (r"(?:jest|vitest|mocha|playwright test) ", CommandKind.TEST),
    )

    def parse_source(self, path: str, data: bytes) -> ParsedFile:
        return GrammarFile(path, data, grammar=self.grammar if path.endswith("ts") else _TSX_GRAMMAR)

    def format_diagnostic_label(self, diagnostic: Diagnostic) -> str:
        """tsc also reports errors in tsconfig.json, in Vue files and in no file."""
        return diagnostic.code if diagnostic.code.startswith("TS") else super().format_diagnostic_label(diagnostic)

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        outputs = TaskOutput.list_interpretations(line)
        return next(filter(None, (tsc.parse_error(output) or bundlers.parse_error(output) for output in outputs)), None)
