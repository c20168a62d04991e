"""Updates the includes of a header that moved, or whose name has the wrong case."""

import os
import posixpath
import re
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.grouping import group_by_key
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.languages.c import syntax
from compile_fix.languages.c.fixers.support import includes
from compile_fix.languages.c.parsed_file import as_c_file, list_tested_macros
from compile_fix.languages.c.syntax import Include
from compile_fix.records import BreakCause, Diagnostic, DiagnosticKind

NAME = "moved_headers"


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    unresolved = (e for e in context.list_diagnostics(DiagnosticKind.UNRESOLVED_IMPORT) if syntax.is_code(e.file))
    for name, errors in group_by_key(unresolved, lambda error: error.symbol).items():
        headers = _find_new_paths(context, name, errors[0].file)
        if len(headers) == 1 and (edits := _update_includes(context, name, header := headers.pop(), errors)):
            files = format_name_list(edit.file for edit in edits)
            explanation = f"The header is now `{header}`, but {files} included `{name}`."
            is_proven = not _loses_tested_macro(context, name, header, edits)
            yield Fix(edits, BreakCause.MISSING_INCLUDE, explanation, tuple(errors), is_proven=is_proven)


def _loses_tested_macro(context: FixContext, name: str, header: str, edits: tuple[TextEdit, ...]) -> bool:
    """Return whether an edited file tests a macro that the old header defined and `header` does not."""
    old_headers = (diff.old for diff in context.breaking_change.list_code_diffs())
    symbols = (symbol for old in old_headers if _matches_include(old.path, name) for symbol in old.symbols)
    macros = {s.name for s in symbols if s.kind == "macro"} - includes.list_defined_macros(context, [header])
    directives = (item for edit in edits for item in as_c_file(context.parse_file(edit.file)).directives)
    return not macros.isdisjoint(list_tested_macros(directives))


def _find_new_paths(context: FixContext, name: str, file: str) -> set[str]:
    """Return the paths that the include of `name` in `file` can mean after the breaking change."""
    tree, change = context.tree, context.breaking_change
    paths = {new for old, new in change.new_path_by_old_path.items() if _matches_include(old, name)}
    if any(_matches_include(path, name) for path in change.removed_files):
        paths |= {path for path in change.added_files if posixpath.basename(path) == posixpath.basename(name)}
    for old, new in change.new_path_by_old_path.items():
        if new == file:
            paths.update(includes.resolve_include(tree, old, name))
    return paths or {
        path for path in tree.files if _matches_include(path.lower(), name.lower()) and not _matches_include(path, name)
    }


def _update_includes(context: FixContext, name: str, header: str, errors: list[Diagnostic]) -> tuple[TextEdit, ...]:
    edits = []
    for file, include in _find_stale_includes(context, name, errors):
        error = next((error for error in errors if error.file == file), errors[0])
        invocation = context.find_invocation(error)
        operand = invocation and includes.format_include_path(context, invocation, file, header)
        if not operand and name.startswith("../"):
            operand = f'"{posixpath.relpath(header, posixpath.dirname(file) or ".")}"'
        if operand:
            start = context.tree.read_bytes(file).index(os.fsencode(name), include.start) - 1
            edits.append(TextEdit(file, start, start + len(os.fsencode(name)) + 2, os.fsencode(operand)))
        elif file == error.file:
            return ()  # the build lacks an include directory
    return tuple(edits)


def _find_stale_includes(context: FixContext, name: str, errors: list[Diagnostic]) -> Iterator[tuple[str, Include]]:
    """Yield the includes of `name` that failed, and those that would fail in another configuration."""
    tree = context.tree
    for file in dict.fromkeys(match.file for match in tree.search_lines(name, fixed=True, globs=syntax.GLOBS)):
        if any(error.file == file for error in errors) or not includes.resolve_include(tree, file, name):
            yield from ((file, item) for item in as_c_file(context.parse_file(file)).includes if item.name == name)


def _matches_include(path: str, name: str) -> bool:
    return f"/{path}".endswith("/" + re.sub(r"^(\.\.?/)+", "", name))
