"""Detects a patch that reverts the breaking change instead of completing it.

Restoring what the commit deleted is only a warning, because the deletion may have been the mistake. So is reverting a
signature whose function body the commit did not change.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from compile_fix.analysis.diagnostic_set import DUPLICATE_KINDS
from compile_fix.analysis.file_diff import DiffHunk, FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.tokens import Tokens, TokenTexts, count_identifiers, get_token_texts, group_by_line
from compile_fix.records import DiagnosticKind, Finding

NAME = "undoing"
_create_finding = partial(create_finding, NAME)

_MISTAKE_KINDS = (DiagnosticKind.SYNTAX, DiagnosticKind.MERGE_CONFLICT, DiagnosticKind.UNUSED, *DUPLICATE_KINDS)
_MAX_LINE_DISTANCE = 3  # between a hunk of the breaking change and the hunk of the patch that reverts it


def check_patch(context: GuardContext) -> Iterator[Finding]:
    yield from _check_full_revert(context)
    yield from _check_restored_symbols(context)
    for diff in context.file_diffs:
        if diff.path in context.breaking_change.removed_files and context.after.exists(diff.path):
            yield _create_finding(diff.path, 0, "restores a file that the commit removed", reject=False)
    for diff in context.code_diffs:
        for hunk in diff.hunks:
            yield from _check_restored_lines(context, diff, hunk)
            yield from _check_reverted_renames(context, diff, hunk)


def _check_full_revert(context: GuardContext) -> Iterator[Finding]:
    breaking_change = context.breaking_change
    commit_delta = _compute_token_delta(breaking_change.hunks)
    patch_delta = _compute_token_delta(hunk for diff in context.file_diffs for hunk in diff.hunks)
    if not (context.code_diffs and +commit_delta and (+commit_delta, -commit_delta) == (-patch_delta, +patch_delta)):
        return
    commit_diffs = breaking_change.list_code_diffs()
    may_be_mistake = (
        context.is_merge
        or context.errors.filter_by_kind(*_MISTAKE_KINDS, DiagnosticKind.LANGUAGE_LEVEL)
        or any(diff.changed_lines.keys() & diff.new.import_lines for diff in commit_diffs)
        or any(map(_exports_symbol, context.code_diffs))
        or all(_reverts_signature(context, diff, hunk) for diff in context.code_diffs for hunk in diff.hunks)
    )
    yield _create_finding(context.file_diffs[0].path, 0, "reverts the whole commit", reject=not may_be_mistake)


def _compute_token_delta(hunks: Iterable[DiffHunk]) -> Counter[str]:
    delta = Counter[str]()
    for hunk in hunks:
        delta.update(get_token_texts(hunk.new))
        delta.subtract(get_token_texts(hunk.old))
    return delta


def _check_restored_symbols(context: GuardContext) -> Iterator[Finding]:
    for diff, symbol in context.added_symbols:
        name, new_names = symbol.name, context.get_renamed_names(symbol.name)
        originals = context.find_old_symbols(name) if name in context.breaking_change.removed_names else [symbol]
        still_exists = any(not symbol.is_definition or old.scope == symbol.scope for old in originals)
        if not still_exists and (new_names or context.is_symbol_removed(name)):
            reason = f"restores {name}, which the commit {f'renamed to {min(new_names)}' if new_names else 'removed'}"
            yield _create_finding(diff.path, symbol.line, reason, reject=bool(new_names))


def _check_restored_lines(context: GuardContext, diff: FileDiff, hunk: DiffHunk) -> Iterator[Finding]:
    """A syntax error, or a declaration that is still needed, shows that the commit's edit was a mistake."""
    commit_diff, current_lines = context.breaking_change.file_diffs.get(diff.path), _get_line_texts(hunk.old)
    if not commit_diff or context.errors.filter_by_file(diff.path).filter_by_kind(DiagnosticKind.SYNTAX):
        return
    nearby = [other for other in commit_diff.hunks if _is_nearby(other, hunk)]
    for number, line in group_by_line(hunk.new).items():
        texts = get_token_texts(line)
        removals = [other for other in nearby if texts in _get_line_texts(other.old) and texts not in current_lines]
        if not removals or not count_identifiers(line) or diff.new.classify_statement(line) == "import":
            continue
        is_moved = texts in map(get_token_texts, commit_diff.changed_lines.values())
        if not is_moved and not _declares_missing_name(context, diff, hunk):
            was_replaced = any(other.new for other in removals)
            reject = was_replaced and not context.is_merge and not _may_correct_mistake(context, diff, hunk)
            yield _create_finding(diff.path, number, "restores a line that the commit changed", reject=reject)


def _is_nearby(commit_hunk: DiffHunk, patch_hunk: DiffHunk) -> bool:
    commit_end = commit_hunk.new[-1].line if commit_hunk.new else commit_hunk.new_line
    patch_end = max(patch_hunk.old_lines, default=patch_hunk.old_line)
    return max(commit_hunk.new_line - patch_end, patch_hunk.old_line - commit_end) <= _MAX_LINE_DISTANCE


def _get_line_texts(tokens: Tokens) -> set[TokenTexts]:
    return set(map(get_token_texts, group_by_line(tokens).values()))


def _declares_missing_name(context: GuardContext, diff: FileDiff, hunk: DiffHunk) -> bool:
    """Return whether `hunk` only inserts a local variable that is still used, or declares an existing symbol."""
    missing_names = count_identifiers(hunk.new).keys() & context.missing_name_errors.names
    is_local = diff.new.find_function_at(hunk.new[0].start)
    return not hunk.old and any(is_local or context.find_old_symbols(name) for name in missing_names)


def _may_correct_mistake(context: GuardContext, diff: FileDiff, hunk: DiffHunk) -> bool:
    """Return whether the reverted code has a lint error, left a name unused, hid a symbol or used an unknown name."""
    errors = context.missing_name_errors
    uses_unknown_name = any(
        not context.find_old_symbols(name) and not errors.filter_by_symbol(name).suggests_import
        for name in errors.names.intersection(get_token_texts(hunk.deleted_tokens))
    )
    return bool(
        uses_unknown_name
        or context.errors.filter_by_kind(DiagnosticKind.LANGUAGE_LEVEL)
        or context.get_hunk_errors(diff, hunk).filter_by_kind(DiagnosticKind.LINT)
        or context.errors.filter_by_kind(DiagnosticKind.UNUSED).names.intersection(count_identifiers(hunk.new))
        or _exports_symbol(diff)
        or _reverts_signature(context, diff, hunk)
    )


def _exports_symbol(diff: FileDiff) -> bool:
    """Return whether `diff` makes a symbol visible to other files."""
    static_names = {symbol.name for symbol in diff.old.symbols if symbol.is_static}
    return any(symbol.name in static_names and not symbol.is_static for symbol in diff.new.symbols)


def _reverts_signature(context: GuardContext, diff: FileDiff, hunk: DiffHunk) -> bool:
    """Return whether `hunk` edits only signatures of functions whose bodies the breaking change did not edit."""
    names = set()
    for file, tokens in ((diff.old, hunk.deleted_tokens), (diff.new, hunk.inserted_tokens)):
        for token in tokens:
            functions = (symbol for symbol in file.symbols if symbol.kind == "function")
            function = next((symbol for symbol in functions if symbol.start <= token.start < symbol.end), None)
            if not function or file.find_function_at(token.start):
                return False
            names.add(function.name)
    return not any(
        (function := commit_diff.new.find_function_at(token.start)) and function.name in names
        for commit_diff in context.breaking_change.list_code_diffs()
        for token in commit_diff.inserted_tokens
    )


def _check_reverted_renames(context: GuardContext, diff: FileDiff, hunk: DiffHunk) -> Iterator[Finding]:
    breaking_change = context.breaking_change
    for old, new in hunk.replacements:
        if len(old) == len(new) == 1 and breaking_change.adds_line(diff.path, old[0].line):
            current_name, former_name = old[0].text, new[0].text
            if current_name in context.get_renamed_names(former_name) and not context.find_old_symbols(former_name):
                # If the commit's own new code uses the former name, the rename may be a typo.
                reject = former_name not in breaking_change.added_names
                reason = f"renames {current_name} back to {former_name}"
                yield _create_finding(diff.path, new[0].line, reason, reject=reject)
