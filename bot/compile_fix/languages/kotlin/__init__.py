"""Kotlin."""

from compile_fix.analysis.commands import CommandKind
from compile_fix.languages.grammar import Grammar
from compile_fix.languages.grammar_language import GrammarLanguage
from compile_fix.languages.kotlin import diagnostics


class Kotlin(GrammarLanguage):
    name = "kotlin"
    display_name = "Kotlin"
    source_suffixes = (".kt",)
    grammar = Grammar(__name__, "tree_sitter_kotlin:language")
    resolver_name = f"{__name__}.imports:KotlinImports"
    log_triggers = diagnostics.TRIGGERS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    command_rules = ((r"kotlinc(?:-jvm)? (?!-version )", CommandKind.COMPILE),)
