"""Updates the imports of a file that the breaking change moved."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.imports import ImportResolver
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.records import BreakCause, DiagnosticKind

NAME = "moved_modules"


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    kinds = (DiagnosticKind.UNRESOLVED_IMPORT, DiagnosticKind.UNRESOLVED_NAME, DiagnosticKind.MISSING_DEPENDENCY)
    for path in context.breaking_change.new_path_by_old_path.values():
        language, diff = context.file_types.find_language(path), context.breaking_change.file_diffs[path]
        if not (resolver := language and language.load_import_resolver()):
            continue
        edits = tuple(dict.fromkeys(_update_imports(context, resolver, diff)))
        files = {edit.file for edit in edits}
        if errors := tuple(error for error in context.diagnostics if error.file in files and error.kind in kinds):
            explanation = f"`{diff.old.path}` moved to `{path}`, but {format_name_list(sorted(files))} imported it."
            # If the commit also changed its code, the new file may be a replacement with another meaning.
            is_proven = not any(diff.new.find_function_at(token.start) for token in diff.inserted_tokens)
            yield Fix(edits, BreakCause.MISSING_INCLUDE, explanation, errors, is_proven=is_proven)


def _update_imports(context: FixContext, resolver: ImportResolver, diff: FileDiff) -> Iterator[TextEdit]:
    old_path = PurePosixPath(diff.old.path)
    names = {symbol.name for symbol in diff.new.symbols}
    words = {old_path.stem, old_path.parent.name} - {""}
    paths = {path for word in words for path in context.find_files_with_word(word, context.file_types.code_globs)}
    for path in sorted(paths):
        file = context.parse_file(path)
        if context.file_types.find_language(path) is not context.file_types.find_language(diff.path):
            continue
        old_module, new_module = (resolver.get_module_name(context, file, side) for side in (diff.old, diff.new))
        if old_module != new_module:
            for start in resolver.find_module_references(file, old_module, names):
                yield TextEdit(path, start, start + len(old_module.encode()), new_module.encode())
