"""The programs and libraries of a build and their inputs, from the recorded commands."""

import posixpath
import re
from dataclasses import dataclass

from compile_fix.analysis.fix_context import FixContext
from compile_fix.analysis.parsed_file import Symbol
from compile_fix.build_systems.statements import parse_library_name
from compile_fix.languages.c.syntax import GLOBS, is_source
from compile_fix.records import Build, Diagnostic, Invocation


@dataclass(frozen=True, eq=False)
class LinkTarget:
    """A program or a library."""

    invocation: Invocation
    sources: tuple[str, ...]  # its own, without those of its libraries
    libraries: frozenset[str]  # as named after -l

    @property
    def library(self) -> str:
        """The name after -l, or an empty string for a program."""
        return parse_library_name(self.invocation.output)

    @property
    def is_archive(self) -> bool:
        return self.invocation.kind == "archive"


class LinkGraph:
    def __init__(self, build: Build) -> None:
        calls = build.invocations
        self._inputs_by_object = {call.output: call.inputs for call in calls if call.kind == "compile"}
        self.targets = [self._create_target(call) for call in calls if call.kind in ("link", "archive")]

    def _create_target(self, invocation: Invocation) -> LinkTarget:
        inputs = [source for name in invocation.inputs for source in self._inputs_by_object.get(name, [name])]
        libraries = set(map(parse_library_name, invocation.argv[1:])) - {"", parse_library_name(invocation.output)}
        return LinkTarget(invocation, tuple(filter(is_source, inputs)), frozenset(libraries))

    def list_failed_links(self, diagnostic: Diagnostic) -> list[LinkTarget]:
        """Return the failed links that report `diagnostic.symbol`."""
        pattern = re.compile(rf"(?:[`'\u2018]|symbol: ){re.escape(diagnostic.symbol)}(?:['@\u2019]|$)", re.MULTILINE)
        return [link for link in self.targets if link.invocation.status and pattern.search(link.invocation.stderr)]

    def list_components(self, target: LinkTarget) -> list[LinkTarget]:
        """Return `target`, then the project's libraries that it links."""
        return [target, *(other for other in self.targets if other.library in target.libraries)]

    def get_linked_sources(self, target: LinkTarget) -> set[str]:
        """Return the sources of `target` and of its libraries."""
        return {source for component in self.list_components(target) for source in component.sources}

    def find_referrer(self, link: LinkTarget, diagnostic: Diagnostic) -> LinkTarget:
        """Return the component of `link` whose code caused `diagnostic`."""
        name = parse_library_name(diagnostic.translation_unit)
        matches = [component for component in self.list_components(link) if name and component.library == name]
        is_archive = diagnostic.translation_unit.endswith(".a")
        return max(matches, key=lambda component: component.is_archive == is_archive, default=link)

    def find_dependent(self, link: LinkTarget, diagnostic: Diagnostic) -> LinkTarget:
        """Return the component that must declare a missing library. Only CMake and Meson propagate an archive's."""
        target = self.find_referrer(link, diagnostic)
        propagates = not target.is_archive or re.search(r"\.(?:dir|p)/", " ".join(target.invocation.inputs))
        return target if propagates else link

    def find_source(self, diagnostic: Diagnostic) -> str:
        """Return the source file that caused a linker's `diagnostic`, or an empty string."""
        compiled = self._inputs_by_object.get(diagnostic.translation_unit, ())
        sources = (source for target in self.targets for source in target.sources)
        same_name = (path for path in sources if posixpath.basename(path) == posixpath.basename(diagnostic.file))
        return next(iter(compiled or same_name), "")


def list_definitions(context: FixContext, linker_symbol: str) -> list[Symbol]:
    """Return the external definitions of `linker_symbol`, including overloads and those in other scopes."""
    name = re.sub(r"\[abi:\w+\]", "", linker_symbol).partition("(")[0]
    if match := re.fullmatch(r"(?:vtable|typeinfo) for (?:.*::)?(\w+)", name):
        files = filter(is_source, context.find_files_with_word(match[1], GLOBS))
        symbols = [s for file in files for s in context.parse_file(file).symbols if s.owner == match[1]]
    else:
        symbols = context.symbols.find_symbols("::".join(name.split("::")[-2:]))
    return [s for s in symbols if s.is_definition and not s.is_static and s.kind in ("function", "variable")]
