"""Adds a source file, or a CMake library of the project, to a link that lacks it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from compile_fix.analysis.file_types import is_auxiliary_path, is_test_double
from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.build_systems.cmake import targets as cmake
from compile_fix.languages.c import syntax
from compile_fix.languages.c.fixers.support import source_lists
from compile_fix.languages.c.fixers.support.link_graph import LinkGraph, LinkTarget, list_definitions
from compile_fix.languages.c.fixers.support.targets import find_target
from compile_fix.languages.c.fixers.support.unresolved_names import is_deleted
from compile_fix.records import BreakCause, Diagnostic, DiagnosticKind

NAME = "unlinked_code"


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    graph = LinkGraph(context.build)
    errors_by_source: dict[tuple[LinkTarget, str], list[Diagnostic]] = defaultdict(list)
    for error in context.list_diagnostics(DiagnosticKind.UNDEFINED_SYMBOL):
        for link in graph.list_failed_links(error):
            if source := _find_defining_source(context, graph, link, error):
                errors_by_source[link, source].append(error)
    for (link, source), errors in errors_by_source.items():
        if edits := tuple(_add_to_link(context, graph, link, source, errors[0])):
            output, symbols = posixpath.basename(link.invocation.output), format_name_list(e.symbol for e in errors)
            explanation = f"`{output}` needs {symbols} from `{source}`, which was not linked."
            is_proven = _is_intended(context, source, errors[0])
            yield Fix(edits, BreakCause.BUILD_DESCRIPTION, explanation, tuple(errors), is_proven=is_proven)


def _find_defining_source(context: FixContext, graph: LinkGraph, link: LinkTarget, error: Diagnostic) -> str | None:
    """Return the only source outside `link` that defines the symbol, if it is new or compiled for another target."""
    definitions = [symbol for symbol in list_definitions(context, error.symbol) if syntax.is_source(symbol.file)]
    files, change = {symbol.file for symbol in definitions}, context.breaking_change
    if not definitions or files & graph.get_linked_sources(link):
        return None
    if not (new_files := files.intersection(change.file_diffs)) and is_deleted(context, definitions[0].name):
        return None  # the commit deleted the linked definition, and another one has the same name
    is_auxiliary_link = is_auxiliary_path(graph.find_source(error))
    candidates = [
        file
        for file in new_files or files
        if is_auxiliary_link or not (is_auxiliary_path(file) or is_test_double(file))
        if not any(symbol.is_definition for symbol in context.parse_file(file).list_symbols("main"))
    ]
    is_in_use = len(candidates) == 1 and (new_files or candidates[0] in context.compiled_paths)
    return candidates[0] if is_in_use else None


def _is_intended(context: FixContext, source: str, error: Diagnostic) -> bool:
    """Return whether `source` has no rival, and is new or implements a declaration in a header of the project."""
    added_files = context.breaking_change.added_files
    if any(symbol.file != source for symbol in list_definitions(context, error.symbol)):
        return False
    if source in added_files:
        return not any(_is_silently_omitted(context, path) for path in added_files if path != source)
    return source in context.compiled_paths and bool(_find_declaring_headers(context, error))


def _is_silently_omitted(context: FixContext, path: str) -> bool:
    """Return whether `path` is an uncompiled source that no other source refers to, so that no link can miss it."""
    if not syntax.is_source(path) or path in context.compiled_paths or is_auxiliary_path(path):
        return False
    names = (s.name for s in context.parse_file(path).symbols if s.is_definition and not s.is_static)
    files = (file for name in names for file in context.find_files_with_word(name, syntax.GLOBS))
    return not any(file != path and syntax.is_source(file) for file in files)


def _find_declaring_headers(context: FixContext, error: Diagnostic) -> set[str]:
    symbols = context.symbols.find_symbols(error.symbol.partition("(")[0])
    return {symbol.file for symbol in symbols if syntax.is_header(symbol.file)}


def _add_to_link(
    context: FixContext, graph: LinkGraph, link: LinkTarget, source: str, error: Diagnostic
) -> list[TextEdit]:
    if library := next((target for target in graph.targets if target.library and source in target.sources), None):
        # Only CMake derives the path and the build order from a library's name.
        name = cmake.OBJECT_DIRECTORY.search(" ".join(library.invocation.inputs))
        editor = find_target(context, graph.find_dependent(link, error).invocation)
        return editor.link_library(name[1]) if name and editor else []
    referrer, headers = graph.find_referrer(link, error), _find_declaring_headers(context, error)
    names = {symbol.name for header in headers for symbol in context.parse_file(header).symbols}

    def score_target(target: LinkTarget) -> tuple[object, ...]:
        """Prefer the target whose sources are nearest to `source`, then one that implements the same header."""
        paths = list(filter(context.tree.exists, target.sources))
        nearness = max((len(posixpath.commonpath([source, path])) for path in paths), default=-1)
        is_sibling = posixpath.dirname(source) in map(posixpath.dirname, paths)
        has_same_header = any(s.is_definition and s.name in names for p in paths for s in context.parse_file(p).symbols)
        return nearness, is_sibling, has_same_header, target is referrer, target.invocation.output

    # A library cannot use code from the program that links it.
    candidates = [part for part in graph.list_components(link) if part.library or not referrer.library]
    target = referrer if source in context.compiled_paths else max(candidates, key=score_target)
    editor = find_target(context, target.invocation)
    return source_lists.add_source(editor, target.sources, source) if editor else []
