"""Adds `extern "C"` to the declaration of a function that C and C++ code share."""

from collections import defaultdict
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.parsed_file import Symbol
from compile_fix.analysis.text_edit import TextEdit, get_line_range, insert_lines
from compile_fix.languages.c import syntax
from compile_fix.languages.c.fixers.support import preamble
from compile_fix.languages.c.fixers.support.link_graph import LinkGraph, list_definitions
from compile_fix.languages.c.parsed_file import CParsedFile, as_c_file
from compile_fix.languages.c.signatures import parse_signature
from compile_fix.records import BreakCause, Diagnostic, DiagnosticKind

NAME = "linkage"


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    graph = LinkGraph(context.build)
    symbols_by_path: dict[str, dict[Diagnostic, Symbol]] = defaultdict(dict)
    for error in context.list_diagnostics(DiagnosticKind.UNDEFINED_SYMBOL):
        if declaration := _find_declaration(context, graph, error):
            symbols_by_path[declaration.file][error] = declaration
    for path, symbol_by_error in symbols_by_path.items():
        edits = tuple(_add_linkage(as_c_file(context.parse_file(path)), set(symbol_by_error.values())))
        names = format_name_list(symbol.name for symbol in symbol_by_error.values())
        explanation = f'C and C++ code share {names}, but `{path}` lacked `extern "C"`.'
        yield Fix(edits, BreakCause.LINK_ERROR, explanation, tuple(symbol_by_error), is_proven=True)


def _find_declaration(context: FixContext, graph: LinkGraph, error: Diagnostic) -> Symbol | None:
    """Return the declaration that C++ sees, if the function is defined in the other language."""
    name, is_mangled, _ = error.symbol.partition("(")
    linked = {source for link in graph.list_failed_links(error) for source in graph.get_linked_sources(link)}
    defined = [symbol for symbol in list_definitions(context, name) if symbol.file in linked]
    if len(defined) != 1 or defined[0].scope or syntax.is_cpp(defined[0].file) == bool(is_mangled):
        return None
    declared = [symbol for symbol in context.symbols.find_symbols(name) if not symbol.is_definition]
    local = [symbol for symbol in declared if is_mangled and symbol.file == graph.find_source(error)]
    headers = [symbol for symbol in declared if syntax.is_header(symbol.file)]
    if len(candidates := local or headers or ([] if is_mangled else defined)) != 1:
        return None
    # With C linkage the linker does not compare types, so they must already be equal.
    signatures = (parse_signature(context.parse_file(symbol.file), symbol) for symbol in (*candidates, *defined))
    actual, expected = (item and (item.return_type, item.parameter_types) for item in signatures)
    return candidates[0] if actual and actual == expected else None


def _add_linkage(file: CParsedFile, functions: set[Symbol]) -> Iterator[TextEdit]:
    """A header that C also includes gets a conditional block around its declarations."""
    if file.is_cpp:
        for function in functions:
            end = function.start + len(b"extern ") * file.raw.startswith(b"extern ", function.start)
            yield TextEdit(file.path, function.start, end, b'extern "C" ')
        return
    start = preamble.find_preamble_end(file, file.code_tokens[0].line)
    end = get_line_range(file.raw, file.directives[-1].line)[0] if file.include_guard else len(file.raw)
    for offset, text in ((start, b'extern "C" {'), (end, b"}")):
        lines = preamble.add_blank_lines(file.raw, offset, [b"#ifdef __cplusplus", text, b"#endif"])
        yield insert_lines(file.path, file.raw, offset, lines)
