"""Restores a removed include that its file, or many files that include that header, still need."""

from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.text_edit import TextEdit, insert_lines
from compile_fix.languages.c.fixers.support import compiler, includes, preamble
from compile_fix.languages.c.fixers.support.unresolved_names import parse_unresolved_name
from compile_fix.languages.c.parsed_file import CParsedFile, as_c_file
from compile_fix.languages.c.syntax import Include
from compile_fix.records import BreakCause, Diagnostic

NAME = "removed_includes"

MAX_DIRECT_INCLUDE_FILES = 8  # up to this many users of a header get their own include instead


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    for diff in context.breaking_change.list_code_diffs("include"):
        old, current = as_c_file(diff.old), as_c_file(context.parse_file(diff.path))
        kept_names = {include.name for include in current.includes}
        removed = [item for item in old.includes if item.name not in kept_names and not old.is_conditional(item.line)]
        errors = _list_dependent_errors(context, diff.path) if removed and current.raw else []
        if len({error.file for error in errors}) > MAX_DIRECT_INCLUDE_FILES:
            needed = _find_needed_includes(context, diff.path, removed, errors[0])
            reason = "the files that include it still need"
        else:
            errors = [error for error in errors if diff.path in (error.file, error.translation_unit)]
            needed = [item for item in removed if errors and _declares_name(context, diff.path, item, errors[0])]
            needed, reason = needed if len(needed) == 1 else [], "it still needs"
        if needed:
            explanation = f"`{diff.path}` stopped including `{needed[0].name}`, which {reason}."
            edits = tuple(edit for include in needed for edit in _restore_include(old, current, include))
            # If the commit also added an include, it may be a migration to that header.
            is_proven = {item.name for item in as_c_file(diff.new).includes} <= {item.name for item in old.includes}
            yield Fix(edits, BreakCause.MISSING_INCLUDE, explanation, tuple(errors), is_proven=is_proven)


def _list_dependent_errors(context: FixContext, path: str) -> list[Diagnostic]:
    """Return the errors in the translation units that contain `path`."""
    errors = [error for error in context.diagnostics if context.tree.exists(error.file)]
    units = {error.translation_unit or error.file for error in errors}
    dependents = {unit for unit in units if path in includes.get_transitive_includes(context, unit)}
    return [error for error in errors if (error.translation_unit or error.file) in dependents]


def _find_needed_includes(context: FixContext, path: str, removed: list[Include], error: Diagnostic) -> list[Include]:
    """Return the fewest of `removed` with which the unit of `error` compiles, or none if it cannot."""
    invocation = context.find_invocation(error)

    def compiles_with(candidates: list[Include]) -> bool:
        headers = []
        for include in candidates:
            paths = includes.resolve_include(context.tree, path, include.name)
            headers += ["-include", f"{context.workspace.root}/{paths[0]}" if paths else include.name]
        return bool(invocation and compiler.check_syntax(context, invocation, headers).ok)

    needed = removed if compiles_with(removed) else []
    for include in needed if len(needed) > 1 else ():
        others = [other for other in needed if other != include]
        needed = others if others and compiles_with(others) else needed
    return needed


def _declares_name(context: FixContext, path: str, include: Include, error: Diagnostic) -> bool:
    """Return whether `include` is a project header that declares a name at `error`, the first error in the file."""
    headers = includes.resolve_include(context.tree, path, include.name)
    if len(headers) != 1 or path in (paths := includes.get_transitive_includes(context, headers[0])):
        return False
    symbols = [symbol for header in paths for symbol in context.parse_file(header).symbols]
    if name := parse_unresolved_name(context, error):
        is_being_replaced = any(context.breaking_change.get_identifier_replacements(name.identifier))
        return not is_being_replaced and any(symbol.name == name.identifier for symbol in symbols)
    texts = {token.text for token in context.parse_file(error.file).lines.get(error.line, ())}
    return any(symbol.name in texts and symbol.kind in ("macro", "type") for symbol in symbols)


def _restore_include(old: CParsedFile, file: CParsedFile, include: Include) -> list[TextEdit]:
    """Insert `include` beside a former neighbor, since the order of includes can matter."""
    current = {other.name: other for other in file.includes if other.depth == include.depth}
    neighbors = [other for other in old.includes if other.name in current]
    if nearest := min(neighbors, key=lambda other: abs(other.line - include.line), default=None):
        offset = current[nearest.name].end if nearest.line < include.line else current[nearest.name].start
        return [insert_lines(file.path, file.raw, offset, [old.raw[include.start : include.end].rstrip(b"\r\n")])]
    return preamble.add_includes(file, {include.operand: ""}, line=len(file.raw))
