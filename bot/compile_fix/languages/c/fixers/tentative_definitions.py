"""Keeps one of several definitions of a variable, which linkers merged before gcc 10, and makes the rest `extern`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from pathlib import PurePosixPath

from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.parsed_file import Symbol
from compile_fix.analysis.text_edit import TextEdit, insert_lines
from compile_fix.languages.c import syntax
from compile_fix.languages.c.fixers.support import includes, preamble
from compile_fix.languages.c.fixers.support.link_graph import LinkGraph, list_definitions
from compile_fix.languages.c.fixers.support.source_lists import is_listed_conditionally
from compile_fix.languages.c.fixers.support.targets import list_all_statements
from compile_fix.languages.c.fixers.support.variables import Variable, make_extern
from compile_fix.languages.c.parsed_file import as_c_file
from compile_fix.records import BreakCause, DiagnosticKind

NAME = "tentative_definitions"
# The path of a source that other platforms may omit from their builds.
_PLATFORM_PATH_PATTERN = re.compile(
    r"(?i)(?<![a-z])(missing|compat|ports?|platforms?|os|sys(deps?)?|arch|linux|unix|posix|x11|epoll|inotify)(?![a-z])"
)

type _Link = set[str]  # the sources of a program or a shared library


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    if not (errors := context.list_diagnostics(DiagnosticKind.DUPLICATE_SYMBOL)):
        return
    plan = _DefinitionPlan(context)
    if names := [name for name in dict.fromkeys(error.symbol for error in errors) if plan.add_variable(name)]:
        explanation = f"More than one file defined {format_name_list(names)}; all but one now declare it `extern`."
        edits, resolved = tuple(plan.create_edits()), tuple(error for error in errors if error.symbol in names)
        yield Fix(edits, BreakCause.TOOLCHAIN_CHANGE, explanation, resolved, is_proven=plan.is_proven)


class _DefinitionPlan:
    """Collects the edits that leave each program with exactly one definition of each variable."""

    def __init__(self, context: FixContext) -> None:
        self._context, graph = context, LinkGraph(context.build)
        self.is_proven = True
        links = (graph.get_linked_sources(target) for target in graph.targets if not target.is_archive)
        self._links = [set(filter(context.tree.exists, link)) for link in links]
        self._library_sources = {source for target in graph.targets if target.library for source in target.sources}
        self._get_included_paths = cache(partial(includes.get_transitive_includes, context))
        self._is_listed_conditionally = cache(partial(is_listed_conditionally, list_all_statements(context)))
        self._extern_variables: list[Variable] = []
        self._new_definitions: dict[str, list[Variable]] = defaultdict(list)  # by the source that gains them

    def add_variable(self, name: str) -> bool:
        context = self._context
        parsed = [
            Variable.from_symbol(as_c_file(context.parse_file(symbol.file)), symbol)
            for symbol in list_definitions(context, name)
            if symbol.kind == "variable" and not symbol.scope
            if any(self._list_users(link, symbol.file) for link in self._links)
            if self._is_compiled(symbol)
        ]
        variables = list(filter(None, parsed))
        by_link = ([item for item in variables for _ in self._list_users(link, item.path)] for link in self._links)
        duplicates = [set(definitions) for definitions in by_link if len(definitions) > 1]
        if len(variables) < len(parsed) or not duplicates or not all(map(self._is_one_variable, duplicates)):
            return False
        # Definitions in several files were one variable only if the last green commit linked them together.
        changed_paths = context.breaking_change.file_diffs
        if len(variables) > 1 and any(
            context.file_types.is_manifest(path) or any(item.path == path for item in variables)
            for path in changed_paths
        ):
            if not any(syntax.is_header(symbol.file) for symbol in context.symbols.find_symbols(name)):
                return False
            self.is_proven = False
        shared = [variable for variable in variables if syntax.is_header(variable.path)]
        kept = self._drop_redundant_definitions([variable for variable in variables if variable not in shared])
        self._extern_variables += [variable for variable in variables if variable not in kept]
        for variable in shared:
            self._add_definition(variable, [link for link in self._links if link.isdisjoint(v.path for v in kept)])
        return True

    def create_edits(self) -> Iterator[TextEdit]:
        yield from make_extern(self._extern_variables)
        for path, variables in self._new_definitions.items():
            file = as_c_file(self._context.parse_file(path))
            first_line = next((s.line for s in file.symbols if s.kind == "function" and s.is_definition), len(file.raw))
            start = max((include.start for include in file.includes if include.line < first_line), default=0)
            offset = next((item.end for item in file.directives if item.start >= start and not item.depth), 0)
            variables.sort(key=lambda variable: (variable.path, variable.declarator.start_byte))
            lines = [line for variable in variables for line in variable.definition.splitlines()]
            yield insert_lines(path, file.raw, offset, preamble.add_blank_lines(file.raw, offset, lines))

    def _is_compiled(self, symbol: Symbol) -> bool:
        """A conditional definition in a source counts if it is the only one there, and the linker names that source."""
        file, stem = self._context.parse_file(symbol.file), re.escape(PurePosixPath(symbol.file).stem)
        lines = (other.line for other in file.list_symbols(symbol.name) if other.is_definition)
        texts = (error.text for error in self._context.build.diagnostics if error.symbol == symbol.name)
        is_reported = all(map(file.is_conditional, lines)) and re.search(rf"\b{stem}\.", " ".join(texts))
        return bool(is_reported) or syntax.is_header(symbol.file) or not file.is_conditional(symbol.line)

    def _list_users(self, link: _Link, path: str) -> list[str]:
        """Return the sources in `link` that are `path`, or that include the header `path`."""
        is_header = syntax.is_header(path)
        return [source for source in link if path in (self._get_included_paths(source) if is_header else [source])]

    def _is_one_variable(self, variables: set[Variable]) -> bool:
        """Return False if `variables` may be unrelated, or if the fault is in a macro, as in `EXTERN int count;`."""
        initialized = [variable for variable in variables if variable.is_initialized]
        types = {variable.type for variable in variables}
        macro = re.match(r"[A-Z_]+(?= )", min(types))
        return not (
            max(len(types), len(initialized)) > 1
            or (len(variables) > 1 and any(syntax.is_header(variable.path) for variable in initialized))
            or (macro and self._context.tree.search_lines(rf"define\s+{macro[0]}\s+extern", globs=syntax.GLOBS))
        )

    def _drop_redundant_definitions(self, variables: list[Variable]) -> list[Variable]:
        """Keep one definition for each link. Prefer initialized ones, then those in libraries."""
        kept = list(variables)
        for variable in sorted(kept, key=lambda item: (item.path in self._library_sources, -variables.index(item))):
            others = {other.path for other in kept} - {variable.path}
            if not variable.is_initialized and all(others & link for link in self._links if variable.path in link):
                kept.remove(variable)
        return kept

    def _add_definition(self, variable: Variable, links: list[_Link]) -> None:
        """Define a header's `variable` for each of the `links` that can use it, in as few files as possible."""
        stem = PurePosixPath(variable.path).stem

        def score_portability(source: str) -> tuple[bool, bool]:
            """Both are true if every platform that uses the variable builds `source`."""
            has_portable_path = PurePosixPath(source).stem == stem or not _PLATFORM_PATH_PATTERN.search(source)
            return has_portable_path, not self._is_listed_conditionally(source)

        def score_source(source: str) -> tuple[object, ...]:
            """Programs outside this build, such as tests, can link any file except the one with `main`."""
            file, link_count = self._context.parse_file(source), sum(source in link for link in links)
            is_library, is_own = source in self._library_sources, PurePosixPath(source).stem == stem
            preferences = score_portability(source), is_library, not file.list_symbols("main"), is_own
            return link_count, *preferences, file.raw.count(variable.name.encode())

        candidates = {source for link in links for source in self._list_users(link, variable.path)}
        while candidates:
            best_source = max(sorted(candidates), key=score_source)
            self._new_definitions[best_source].append(variable)
            self.is_proven &= all(score_portability(best_source))
            candidates -= set().union(*(link for link in links if best_source in link))
            links = [link for link in links if best_source not in link]
