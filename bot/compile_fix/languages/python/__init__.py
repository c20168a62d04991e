"""Python."""

import re
from collections.abc import Iterator

from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.substitutes import PlatformFailure, Substitute
from compile_fix.languages.grammar import Grammar
from compile_fix.languages.grammar_language import GrammarLanguage
from compile_fix.languages.python import diagnostics

_CHECKER_PATTERN = re.compile(
    r"(?m)(?:^|&&|;)\s*(?P<prefix>(?:\w+ run (?:-\S+ )*)?(?:python[\d.]* -m |npx |uvx )?(?:[\w./]*/)?(?:based)?)"
    r"(?P<program>mypy|pyright)(?P<arguments>(?: (?:\\\n|[^\n&;|])*)?)(?![^\n&;|])"
)
_PLATFORM_OPTIONS = {
    "mypy": {"Windows": "--platform win32", "macOS": "--platform darwin"},
    "pyright": {"Windows": "--pythonplatform Windows", "macOS": "--pythonplatform Darwin"},
}


class Python(GrammarLanguage):
    name = "python"
    display_name = "Python"
    source_suffixes = (".py", ".pyi")
    grammar = Grammar(__name__, "tree_sitter_python:language")
    resolver_name = f"{__name__}.imports:PythonImports"
    log_triggers = diagnostics.TRIGGERS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    command_rules = ((r"(?:python[\d.]* -m )?(?:mypy|(?:based)?pyright) (?!--version )", CommandKind.COMPILE),)

    def list_substitutes(self, failure: PlatformFailure) -> Iterator[Substitute]:
        """Repeat the job's own type check for the other platform."""
        for step in failure.recipe.steps:
            for match in _CHECKER_PATTERN.finditer(step.script) if step.phase == "build" else ():
                name = f"{match['program']} {_PLATFORM_OPTIONS[match['program']][failure.platform]}"
                yield Substitute(name, f"{match['prefix']}{name}{match['arguments']}", step.directory)
