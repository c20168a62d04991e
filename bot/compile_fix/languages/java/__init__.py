"""Java."""

from shlex import quote

from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.dependencies import ApiDump
from compile_fix.languages.grammar import Grammar
from compile_fix.languages.grammar_language import GrammarLanguage
from compile_fix.languages.java import diagnostics

# Package prefixes are removed from the types, and kept in a comment before each class.
_JAVAP_SCRIPT = r"""
jar tf "$1" | sed -n 's/[.]class$//p' | grep -v '[$][0-9]\|-' | xargs javap -protected -constants -cp "$1" |
    sed -E '/^Compiled from/d; /\{$/{h; s/.*(class|interface) ([^ <]+).*/\/\/ \2/p; g}; s/\b([a-z][a-z0-9_]*[.])+//g'
"""


class Java(GrammarLanguage):
    name = "java"
    display_name = "Java"
    source_suffixes = (".java",)
    grammar = Grammar(__name__, "tree_sitter_java:language", is_free_form=True)
    resolver_name = f"{__name__}.imports:JavaImports"
    log_triggers = diagnostics.TRIGGERS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    diagnostic_line_count = 3  # javac prints the column only as a caret
    resource_failure_patterns = (r"java\.lang\.OutOfMemoryError",)
    command_rules = ((r"javac (?!--?version )", CommandKind.COMPILE),)

    def get_api_dump(self, path: str) -> ApiDump | None:
        is_compiled = path.endswith(".jar") and not path.endswith("-sources.jar")
        return ApiDump("Api.java", f"set -- {quote(path)}{_JAVAP_SCRIPT}") if is_compiled else None
