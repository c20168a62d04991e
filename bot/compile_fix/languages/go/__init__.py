"""Go."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from compile_fix.analysis.substitutes import PlatformFailure, Substitute
from compile_fix.languages.go import diagnostics
from compile_fix.languages.grammar import Grammar
from compile_fix.languages.grammar_language import GrammarLanguage
from compile_fix.records import Build

if TYPE_CHECKING:
    from compile_fix.analysis.dependencies import InstalledPackage
    from compile_fix.analysis.fix_context import BuildWorkspace


class Go(GrammarLanguage):
    name = "go"
    display_name = "Go"
    source_suffixes = (".go",)
    grammar = Grammar(__name__, "tree_sitter_go:language")
    resolver_name = f"{__name__}.imports:GoImports"
    log_triggers = diagnostics.TRIGGERS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    format_failure_patterns = ("^File is not (?:properly formatted|`?g\\w+`?-ed)",)
    test_failure_patterns = (r"FAIL\t\S+\t[\d.]+s", "panic: test timed out")

    def find_system_packages(
        self, paths: Sequence[str], build: Build, workspace: BuildWorkspace
    ) -> Iterator[InstalledPackage]:
        from compile_fix.languages.go.gopath import find_packages

        return find_packages((self.parse_source(path, workspace.tree.read_bytes(path)) for path in paths), workspace)

    def list_substitutes(self, failure: PlatformFailure) -> Iterator[Substitute]:
        """`go vet` also compiles the tests, but it may have findings in code that CI has never vetted."""
        system = {"Windows": "windows", "macOS": "darwin"}[failure.platform]
        tags = failure.find_options(r"-tags[= ]\S+")
        for command in (f"GOOS={system} go vet", f"GOOS={system} go build -o /dev/null"):
            yield Substitute(command, f"{command}{tags} ./...", failure.find_manifest_directory("go.mod"))
