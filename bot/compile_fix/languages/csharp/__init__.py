"""C#."""

import re
from shlex import quote

from compile_fix.analysis.dependencies import ApiDump
from compile_fix.languages.csharp import diagnostics
from compile_fix.languages.grammar import Grammar
from compile_fix.languages.grammar_file import GrammarFile
from compile_fix.languages.grammar_language import GrammarLanguage

# Converts XML documentation to declarations. It has no return types and no parameter names, so `_` stands for them.
_DOCUMENTATION_SCRIPT = r"""
sed -nE '1,/<members>/d; /<member name=/{h; d}
/<\/member>/!{s/<\/?summary>//g; s/^\s*([^[:space:]].*)/\/\/\/ \1/p; d}; g
s/.*name="([^"]*)".*/\1/; s/`+[0-9]+|[@~]//g; y/{}/<>/; s/(\w+)[.]#ctor/\1.\1/; s/^(M:[^(]*)$/\1()/
s/([(,<])(\w+[.])+/\1/g; s/([^(])([,)])/\1 _\2/g; :generic; s/(<[^<>]*) _,/\1,/; t generic
s/^T:(.*)[.](\w+)$/namespace \1 { class \2 {} }/p
s/^[MPFE]:[^(]*[.](\w+)[.](\w+)(\(.*\))?.*/partial class \1 { _ \2\3; }/p' "$1"
"""


class CSharpFile(GrammarFile):
    def is_conditional(self, line: int) -> bool:
        """The grammar does not nest code in its `#if`, so the directives above `line` are counted."""
        preceding_lines = b"\n".join(self.data.split(b"\n")[: line - 1])
        keywords = re.findall(rb"(?m)^[ \t]*#[ \t]*(if|endif)\b", preceding_lines)
        return keywords.count(b"if") > keywords.count(b"endif")


class CSharp(GrammarLanguage):
    name = "csharp"
    display_name = "C#"
    source_suffixes = (".cs",)
    grammar = Grammar(__name__, "tree_sitter_c_sharp:language")
    resolver_name = f"{__name__}.imports:CSharpImports"
    log_triggers = diagnostics.TRIGGERS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    format_failure_patterns = ("^Fix (?:whitespace|end of line|final newline|imports ordering|file encoding)",)

    def parse_source(self, path: str, data: bytes) -> GrammarFile:
        return CSharpFile(path, data, grammar=self.grammar)

    def get_api_dump(self, path: str) -> ApiDump | None:
        return ApiDump("Api.cs", f"set -- {quote(path)}{_DOCUMENTATION_SCRIPT}") if path.endswith(".xml") else None
