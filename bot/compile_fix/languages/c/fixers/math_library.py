"""Links libm, the one part of the C library that needs an option. Any other library is a new dependency."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.languages.c.fixers.support.compiler import run_probe
from compile_fix.languages.c.fixers.support.link_graph import LinkGraph, LinkTarget
from compile_fix.languages.c.fixers.support.targets import find_target
from compile_fix.records import BreakCause, Diagnostic, DiagnosticKind

NAME = "math_library"

_LIST_EXPORTS_SCRIPT = 'nm -D --defined-only "$("$1" -print-file-name=libm.so.6)"'


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    graph, errors = LinkGraph(context.build), context.list_diagnostics(DiagnosticKind.UNDEFINED_SYMBOL)
    failures = [(link, error) for error in errors for link in graph.list_failed_links(error)]
    output = run_probe(context, failures[0][0].invocation, _LIST_EXPORTS_SCRIPT).output if failures else ""
    exports = set(re.findall(r"(?m)^\w+ \w (\w+)", output))
    errors_by_target: dict[LinkTarget, list[Diagnostic]] = defaultdict(list)
    for link, error in failures:
        if error.symbol in exports and not _is_project_symbol(context, error.symbol):
            errors_by_target[graph.find_dependent(link, error)].append(error)
    for target, errors in errors_by_target.items():
        if (editor := find_target(context, target.invocation)) and (edits := editor.link_library("m")):
            program, symbols = posixpath.basename(target.invocation.output), format_name_list(e.symbol for e in errors)
            explanation = f"`{program}` uses {symbols}, but `libm` did not follow that use in the link."
            supports_msvc = any(re.search("MSVC|WIN32", statement.source) for statement in editor.statements)
            yield Fix(tuple(edits), BreakCause.LINK_ERROR, explanation, tuple(errors), is_proven=not supports_msvc)


def _is_project_symbol(context: FixContext, name: str) -> bool:
    """A library's symbol must not replace a function of the project with the same name."""
    symbols = context.symbols.find_symbols(name)
    return any(other.kind in ("function", "variable") and not other.scope and not other.is_static for other in symbols)
