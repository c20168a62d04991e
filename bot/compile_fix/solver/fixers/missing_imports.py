"""Adds the only import that binds an unresolved name."""

from collections.abc import Iterable, Iterator

from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.grouping import group_by_key
from compile_fix.analysis.imports import ImportResolver, ImportTarget, find_existing_imports
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.analysis.text_edit import TextEdit, apply_edits, create_line_edit, find_token_index
from compile_fix.records import BreakCause, Diagnostic, DiagnosticKind

NAME = "missing_imports"


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    unresolved = context.list_diagnostics(DiagnosticKind.UNRESOLVED_NAME)
    for path, file_errors in group_by_key(unresolved, lambda error: error.file).items():
        language = context.file_types.find_language(path)
        if not (resolver := language and language.load_import_resolver()):
            continue
        file, targets = context.parse_file(path), {}
        for name, errors in group_by_key(file_errors, lambda error: error.symbol).items():
            needs_import = _needs_import(context, resolver, file, name, errors)
            if needs_import and len(candidates := resolver.list_targets(context, file, name)) == 1:
                targets[name] = candidates.pop()
        if targets:
            modules = format_name_list(target.module for target in targets.values())
            yield Fix(
                (_create_imports_edit(context, resolver, file, targets.values()),),
                BreakCause.MISSING_INCLUDE,
                f"`{path}` uses {format_name_list(targets)} without importing {modules}.",
                tuple(error for error in file_errors if error.symbol in targets),
                is_proven=not any(_has_hazard(context, resolver, file, *item) for item in targets.items()),
            )


def _create_imports_edit(
    context: FixContext, resolver: ImportResolver, file: ParsedFile, targets: Iterable[ImportTarget]
) -> TextEdit:
    """Add `targets` one at a time, so that each can join the block or the statement of an earlier one."""
    patched = file
    for target in {resolver.format_import(file, target): target for target in targets}.values():
        data = apply_edits(patched.raw, [resolver.create_import_edit(context, patched, target)])
        patched = context.file_types.parse_source(file.path, data)
    return create_line_edit(file.path, file.raw, patched.raw)


def _needs_import(
    context: FixContext, resolver: ImportResolver, file: ParsedFile, name: str, errors: list[Diagnostic]
) -> bool:
    """Return False for a member, for a name that is already imported, and for one that the commit replaced."""
    indexes = [index for error in errors if (index := find_token_index(file.raw, file.tokens, error, name)) is not None]
    return (
        any(
            resolver.has_extension_functions or file.tokens[index - 1].text not in (".", "?.", "::")
            for index in indexes
        )
        and not any((item.alias or item.name or item.module) == name for item in file.imports)
        and not any(context.breaking_change.get_identifier_replacements(name))
    )


def _has_hazard(
    context: FixContext, resolver: ImportResolver, file: ParsedFile, name: str, target: ImportTarget
) -> bool:
    """Return whether `target` may be another symbol than the intended one, or may create an import cycle."""
    symbols = resolver.list_exported_symbols(context, file, name)
    diff = context.breaking_change.file_diffs.get(file.path)
    if diff and (old_imports := [item for item in diff.old.imports if (item.alias or item.name) == name]):
        return old_imports[0].module != target.module
    removed_tokens = [token for token in diff.removed_tokens if token.line not in diff.old.import_lines] if diff else []
    was_declared_here = any(token.text == name for token in removed_tokens)
    was_moved = any(context.breaking_change.adds_line(symbol.file, symbol.line) for symbol in symbols)
    # A forgotten local variable often has the name of another module's variable.
    is_variable = any(symbol.kind == "variable" for symbol in symbols) and not name.isupper()
    is_cyclic = any(  # the exporter has the reverse import, or lacks it too
        resolver.get_module_name(context, exporter, file) in (item.module for item in exporter.imports)
        or any(error.file == exporter.path and file.list_symbols(error.symbol) for error in context.build.diagnostics)
        for exporter in (context.parse_file(symbol.file) for symbol in symbols)
    )
    is_new_variable_import = is_variable and target not in find_existing_imports(context, file, name)
    return (was_declared_here and not was_moved) or is_new_variable_import or is_cyclic
