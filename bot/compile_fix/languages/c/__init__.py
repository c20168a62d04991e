"""C and C++."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.dependencies import Formatter, InstalledPackage
from compile_fix.analysis.log import LogLine
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.substitutes import PlatformFailure, Substitute
from compile_fix.languages.c import suffixes, toolchain
from compile_fix.languages.c.diagnostics import compilers, linkers
from compile_fix.languages.c.traits import TRAITS
from compile_fix.protocols import Fixer, Guard, Language
from compile_fix.records import Build, Diagnostic

if TYPE_CHECKING:
    from compile_fix.analysis.fix_context import BuildWorkspace


class C(Language):
    name = "c"
    display_name = "C/C++"
    import_term = "include"
    traits = TRAITS
    source_suffixes = (*suffixes.SOURCES, *suffixes.HEADERS, *suffixes.RELATED_SUFFIXES)
    log_triggers = (*compilers.TRIGGERS, *linkers.TRIGGERS)
    test_failure_patterns = (
        r"\[  FAILED  \]",
        r"(?:ERROR|WARNING): \w+Sanitizer",
        r"\*\*\* \d+ failures? (?:is|are) detected",
    )
    format_failure_patterns = ("code should be clang-formatted",)
    resource_failure_patterns = (
        *("Killed signal terminated program", "unable to execute command: Killed"),
        *("virtual memory exhausted", "out of memory alloc"),
    )
    boilerplate_note_prefixes = ("each undeclared identifier", "use '-fdiagnostics")
    instantiation_note_suffixes = ("required from here", "requested here")
    use_site_note_phrases = ("required from", "requested here", "in expansion of")
    formatters = (
        Formatter("clang-format", (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"), "clang-format -i", "-i"),
    )
    command_rules = toolchain.COMMAND_RULES
    documented_command_rules = ((r"cc|gcc|[gc]\+\+|clang(\+\+)?", CommandKind.COMPILE),)
    wrapper_programs = ("ccache", "em(?:cmake|configure|make)", r"(?:scan-build|cov-build|build-wrapper)\S*", "bear")
    workarounds = toolchain.WORKAROUNDS
    parse_warning = staticmethod(compilers.parse_warning)
    find_selected_compiler = staticmethod(toolchain.find_selected_compiler)

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        return linkers.parse_error(line) or compilers.parse_error(line)

    def format_diagnostic_label(self, diagnostic: Diagnostic) -> str:
        option = diagnostic.warning_option
        return option and f"-{'f' if option == 'permissive' else 'W'}{option}"

    def parse_source(self, path: str, data: bytes) -> ParsedFile:
        from compile_fix.languages.c.parsed_file import CParsedFile

        return CParsedFile(path, data)

    def is_compilation_unit(self, path: str) -> bool:
        return path.endswith(suffixes.SOURCES)

    def find_system_packages(
        self, paths: Sequence[str], build: Build, workspace: BuildWorkspace
    ) -> Iterator[InstalledPackage]:
        from compile_fix.languages.c.system_packages import find_packages

        return find_packages(paths, build, workspace)

    def lint_sources(self, paths: Collection[str], build: Build, workspace: BuildWorkspace) -> str:
        from compile_fix.languages.c.guards.defects import lint_sources

        return lint_sources(paths, build, workspace)

    def get_compiler_packages(self, compiler: str) -> tuple[str, ...]:
        return (compiler.replace("gcc", "g++"),) if re.fullmatch(r"clang(-\d+)?|gcc-\d+", compiler) else ()

    def mentions_non_default_compiler(self, text: str) -> bool:
        return bool(re.search(r"clang|(gcc|g\+\+)-\d", text, re.IGNORECASE))

    def load_fixers(self) -> Sequence[Fixer]:
        from compile_fix.languages.c.fixers import FIXERS

        return FIXERS

    def load_guards(self) -> Sequence[Guard]:
        from compile_fix.languages.c.guards import GUARDS

        return GUARDS

    def list_substitutes(self, failure: PlatformFailure) -> Iterator[Substitute]:
        from compile_fix.languages.c.substitutes import list_substitutes

        return list_substitutes(failure)
