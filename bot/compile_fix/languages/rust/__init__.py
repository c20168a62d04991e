"""Rust."""

from collections.abc import Iterator, Sequence

from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.substitutes import PlatformFailure, Substitute
from compile_fix.languages.grammar import Grammar
from compile_fix.languages.grammar_language import GrammarLanguage
from compile_fix.languages.rust import diagnostics
from compile_fix.protocols import Fixer


class Rust(GrammarLanguage):
    name = "rust"
    display_name = "Rust"
    source_suffixes = (".rs",)
    grammar = Grammar(__name__, "tree_sitter_rust:language", path_separator="::", is_free_form=True)
    resolver_name = f"{__name__}.imports:RustImports"
    log_triggers = diagnostics.TRIGGERS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    diagnostic_line_count = 3
    test_failure_patterns = ("error: test (?:run )?failed",)
    resource_failure_patterns = (r"\(signal: 9, SIGKILL",)
    command_rules = ((r"rustc (?!-[vV]+ |--version|--print)", CommandKind.COMPILE),)

    def load_fixers(self) -> Sequence[Fixer]:
        from compile_fix.languages.rust import suggestion_fixer

        return (suggestion_fixer,)

    def list_substitutes(self, failure: PlatformFailure) -> Iterator[Substitute]:
        """Tests are checked if they can be: a dev-dependency may need a C compiler for the target."""
        target = {"Windows": "x86_64-pc-windows-msvc", "macOS": "aarch64-apple-darwin"}[failure.platform]
        pattern = r"--workspace|--(?:all|no-default)-features|--features[= ](?:[\w,/-]+|\"[^\"]*\"|'[^']*')"
        features = failure.find_options(pattern)
        command, directory = f"cargo check --target {target}", failure.find_manifest_directory("Cargo.toml")
        setup_script = f"rustup target add {target} || true; cargo fetch --target {target}"
        for options in (f"{features} --all-targets", features):
            yield Substitute(command, command + options, directory, setup_script=setup_script)
