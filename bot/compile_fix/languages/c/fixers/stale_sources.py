"""Updates the build files that still list a source that the breaking change renamed or deleted."""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath

from compile_fix.analysis.fix_context import Fix, FixContext, format_name_list
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.build_systems.statements import Statement, Word
from compile_fix.languages.c import syntax
from compile_fix.languages.c.fixers.support.source_lists import format_entry, refers_to_file
from compile_fix.languages.c.fixers.support.targets import list_all_statements
from compile_fix.records import BreakCause, DiagnosticKind

NAME = "stale_sources"


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    """Build tools stop at the first missing file, so one fix covers all removed files."""
    errors, change = context.list_diagnostics(DiagnosticKind.MISSING_FILE), context.breaking_change
    statements = list_all_statements(context) if errors else []
    removed = sorted(filter(syntax.is_code, change.removed_files if errors else ()))
    removed = [path for path in removed if any(refers_to_file(s, word, path) for s in statements for word in s.words)]
    stems = {PurePosixPath(path).stem for path in removed}
    errors = [error for error in errors if PurePosixPath(error.symbol).stem in stems]
    if errors and (edits := tuple(edit for s in statements for edit in _update_statement(context, s, removed))):
        explanation = f"The build still listed {format_name_list(removed)}, which the commit removed."
        is_proven = all(path in change.new_path_by_old_path or _is_obsolete(context, path) for path in removed)
        yield Fix(edits, BreakCause.BUILD_DESCRIPTION, explanation, tuple(errors), is_proven=is_proven)


def _is_obsolete(context: FixContext, path: str) -> bool:
    """Return whether the commit also removed the references to `path`.

    Otherwise the file may have moved to a path that was not committed. If it only has static initializers, the link
    succeeds without it.
    """
    change = context.breaking_change
    if syntax.is_header(path):
        return True
    exported = {s.name for s in change.file_diffs[path].old.symbols if s.is_definition and not s.is_static}
    return not any(map(syntax.is_source, change.added_files)) and any(
        diff.old.contains_word(name) and not diff.new.contains_word(name)
        for name in exported
        for diff in change.list_code_diffs(name)
        if diff.status != "deleted"
    )


def _update_statement(context: FixContext, statement: Statement, removed: list[str]) -> list[TextEdit]:
    new_paths = context.breaking_change.new_path_by_old_path

    def find_removed_path(word: Word) -> str | None:
        """Return None if `word` could also refer to an existing file."""
        old = next((path for path in removed if refers_to_file(statement, word, path)), None)
        if not old or old == posixpath.normpath(posixpath.join(statement.directory, word.text)):
            return old
        rivals = set(context.tree.find_by_path_suffix(posixpath.basename(old))) - set(new_paths.values())
        return None if any(refers_to_file(statement, word, path) for path in rivals) else old

    words = statement.words
    if statement.kind in ("rule", "recipe"):
        target = Word(statement.name, statement.start, statement.start + len(statement.name))
        if (old := find_removed_path(target)) and old not in new_paths:
            return [TextEdit(statement.file, *statement.get_line_range(), b"")]
        words = (target, *words) if statement.kind == "rule" else words
    edits, deleted_words = [], []
    for word in words:
        if (old := find_removed_path(word)) and old not in new_paths:
            deleted_words.append(word)
        elif old and (text := format_entry(word, old, new_paths[old])) != word.text:
            edits.append(statement.replace_word(word, text))
    return edits + statement.remove_words(deleted_words)
