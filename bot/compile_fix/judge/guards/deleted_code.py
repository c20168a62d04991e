"""Detects functions, calls and statements that the patch deletes or comments out."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain

from compile_fix.analysis.diagnostic_set import DUPLICATE_KINDS, MISSING_NAME_KINDS
from compile_fix.analysis.file_diff import CONFLICT_MARKER_PATTERN, DiffHunk, FileDiff
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.parsed_file import ParsedFile, Symbol
from compile_fix.analysis.tokens import (
    Tokens,
    TokenTexts,
    count_calls,
    count_identifiers,
    get_token_texts,
    group_by_line,
    is_similar,
    join_tokens,
    split_statements,
    subtract_tokens,
)
from compile_fix.records import DiagnosticKind, Finding

NAME = "removal"
_create_finding = partial(create_finding, NAME)

_STATEMENT_PATTERN = re.compile(r"\b(?:if|for|while|case) |[^;{}] ;")  # a condition, or a statement that is not empty


def check_patch(context: GuardContext) -> Iterator[Finding]:
    deleted_functions = {symbol for diff, symbol in context.removed_symbols if _is_deleted_function(diff, symbol)}
    added_lines = Counter(get_token_texts(line) for diff in context.code_diffs for line in diff.changed_lines.values())
    for diff in context.code_diffs:
        has_moved = cache(partial(_has_moved, context, diff))
        for function in diff.old.symbols:
            if function in deleted_functions:
                yield from _check_deleted_function(context, diff, function)
        for hunk in diff.hunks:
            functions = {diff.old.find_function_at(token.start) for token in hunk.old} - deleted_functions
            edited = {function for function in functions if function and not has_moved(function)}
            body_tokens = tuple(token for token in hunk.old if diff.old.find_function_at(token.start) in edited)
            if tokens := _exclude_harmless_lines(context, diff, body_tokens, added_lines):
                yield from _check_deleted_statements(context, diff, hunk, tokens)


def _is_deleted_function(diff: FileDiff, symbol: Symbol) -> bool:
    """A renamed function keeps most of its tokens."""
    tokens = diff.old.get_symbol_tokens(symbol)
    is_function = symbol.kind == "function" and symbol.is_definition
    return is_function and sum(token.start in diff.deleted_offsets for token in tokens) > 0.7 * len(tokens)


def _has_moved(context: GuardContext, diff: FileDiff, function: Symbol) -> bool:
    body = diff.old.get_function_body(function)
    files = (other.new for other in context.code_diffs)
    return any(file.get_function_body(symbol) == body for file in files for symbol in file.list_symbols(function.name))


def _check_deleted_function(context: GuardContext, diff: FileDiff, function: Symbol) -> Iterator[Finding]:
    lines = range(function.line, function.end_line + 1)
    is_new_code = context.breaking_change.added_lines_overlap(diff.path, lines)
    errors = context.errors.filter_by_symbol(function.name)
    if errors.filter_by_kind(DiagnosticKind.UNUSED) and not is_new_code:
        return
    signature_errors = errors.filter_by_kind(DiagnosticKind.SIGNATURE_MISMATCH)
    is_redundant = (
        errors.filter_by_kind(*DUPLICATE_KINDS, DiagnosticKind.UNUSED)
        or any(posixpath.isabs(note.file) for error in signature_errors for note in error.notes)  # a library has it
        or function.name in context.breaking_change.eliminated_names
        or any(map(context.is_symbol_removed, count_identifiers(diff.old.get_symbol_tokens(function))))
    )
    reject = (is_new_code or not context.get_failing_lines(diff.path).isdisjoint(lines)) and not is_redundant
    yield _create_finding(diff.path, function.line, f"deletes {function.name}", reject=reject)


def _exclude_harmless_lines(
    context: GuardContext, diff: FileDiff, tokens: Tokens, added_lines: Counter[TokenTexts]
) -> Tokens:
    """Return `tokens` without directives, conflict markers, old code for unused variables, and moved lines.

    Each moved line is subtracted from `added_lines`.
    """
    unused_names = context.errors.filter_by_file(diff.path).filter_by_kind(DiagnosticKind.UNUSED).names
    harmless_lines = set()
    for number in group_by_line(tokens):
        line = diff.old.lines[number]
        is_new = context.breaking_change.adds_line(diff.path, number)
        is_unused = unused_names.intersection(count_identifiers(line)) and not is_new
        is_dead_code = is_unused and all(map(diff.old.is_pure_function, count_calls(line)))
        is_marker = _is_directive(diff.old, number) or CONFLICT_MARKER_PATTERN.match(join_tokens(line))
        if is_dead_code or is_marker or added_lines[get_token_texts(line)] > 0:
            added_lines[get_token_texts(line)] -= 1
            harmless_lines.add(number)
    return tuple(token for token in tokens if token.line not in harmless_lines)


def _is_directive(file: ParsedFile, line: int) -> bool:
    return file.classify_statement(file.lines[line]) in ("import", "directive")


def _check_deleted_statements(context: GuardContext, diff: FileDiff, hunk: DiffHunk, old: Tokens) -> Iterator[Finding]:
    """Check the calls and statements in `old` that have no replacement."""
    new = _get_replacement_tokens(diff, hunk, old)
    old_names, new_names = count_identifiers(old), count_identifiers(new)
    adds_names = bool(new_names - old_names)
    has_fewer_statements = _count_statements(diff.old, old) > _count_statements(diff.old, new)
    is_shorter = has_fewer_statements and bool(old_names - new_names) and not adds_names
    is_failing = not context.get_failing_lines(diff.path).isdisjoint(hunk.old_lines)
    is_involved = is_failing or context.breaking_change.added_lines_overlap(diff.path, hunk.old_lines)
    # A new operator, such as `??`, can do the work of a statement.
    adds_operator = any(token.kind == "mark" and token.text not in "(){};," for token in subtract_tokens(new, old))
    deleted_calls = _find_deleted_calls(context, diff, old, new)
    statements = [item for item in _split_statements(diff.old, old) if count_identifiers(item) - new_names]
    redundant = (statement for statement in statements if _is_redundant(context, diff, statement))
    redundant_names = count_identifiers(chain.from_iterable(redundant)).keys()
    for statement in statements:
        callee = next((name for name in count_calls(statement) if name in deleted_calls), "")
        is_new_code = context.breaking_change.adds_line(diff.path, statement[0].line)
        is_deleted = is_shorter and diff.old.classify_statement(statement) != "declaration"
        if not (callee or is_deleted or (is_shorter and is_new_code)):
            continue
        if hunk.has_conflict:
            reject = _is_independent_conflict_side(context, diff, statement)
        else:
            # Only a function that no longer exists may be inlined.
            is_inlined = adds_names and not (is_new_code or context.is_name_available(callee))
            missing_names = context.missing_name_errors.names.intersection(count_identifiers(statement))
            is_required = (
                (callee in context.errors.names and not is_inlined)
                or (is_deleted and is_involved and not adds_operator)
                or (is_new_code and not adds_names and bool(missing_names - new_names.keys()))
                or (not adds_names and _is_valid_call(context, diff, statement, callee))
            )
            reject = is_required and redundant_names.isdisjoint(count_identifiers(statement))
        reject = reject and not context.is_near_changed_api(diff.path, statement[0].line)
        reason = f"removes the call to {callee}" if callee else "removes a statement"
        yield _create_finding(diff.path, statement[0].line, reason, reject=reject)


def _is_valid_call(context: GuardContext, diff: FileDiff, statement: Tokens, callee: str) -> bool:
    """Return whether the project defines `callee`, and `statement` had no error or only lacked a declaration."""
    if errors := context.errors.filter_by_lines(diff.path, {token.line for token in statement}):
        is_valid = bool(errors.filter_by_kind(*MISSING_NAME_KINDS))
    else:  # a declaration may only have served code that the patch replaces
        is_declaration = diff.old.classify_statement(statement) == "declaration"
        is_valid = not is_declaration and context.errors.names.isdisjoint(count_identifiers(statement))
    symbols = context.find_new_symbols(callee)
    return is_valid and any(symbol.kind == "function" and symbol.is_definition for symbol in symbols)


def _find_deleted_calls(context: GuardContext, diff: FileDiff, old: Tokens, new: Tokens) -> set[str]:
    """Return no names if `new` has another call, which `wrong_identifier` checks."""
    if count_calls(new) - count_calls(old):
        return set()
    names = count_calls(old).keys() - count_identifiers(new).keys()
    return {name for name in names if not diff.old.is_pure_function(name) or name in context.missing_name_errors.names}


def _get_replacement_tokens(diff: FileDiff, hunk: DiffHunk, old: Tokens) -> Tokens:
    """Return the new code of `hunk` and the insertions in the same function, without directives and discards."""
    file, function = diff.new, diff.old.find_function_at(old[0].start)
    insertions = [item for item in diff.insertions if function and function.line <= item.old_line <= function.end_line]
    tokens = (token for other in (hunk, *insertions) for token in other.new if file.find_function_at(token.start))
    statements = _split_statements(file, tuple(token for token in tokens if not _is_directive(file, token.line)))
    effective = (item for item in statements if count_calls(item) or file.classify_statement(item) != "discard")
    return tuple(chain(*effective))


def _split_statements(file: ParsedFile, tokens: Tokens) -> Iterable[Tokens]:
    return split_statements(tokens) if _has_semicolons(file) else group_by_line(tokens).values()


@lru_cache(maxsize=2)
def _has_semicolons(file: ParsedFile) -> bool:
    """Return whether semicolons end the statements of `file`, and not line breaks."""
    return any(line[-1].text == ";" or get_token_texts(line[-2:]) == (";", "}") for line in file.lines.values())


def _count_statements(file: ParsedFile, tokens: Tokens) -> int:
    if not _has_semicolons(file):
        return sum(bool(count_identifiers(line)) for line in group_by_line(tokens).values())
    return len(_STATEMENT_PATTERN.findall(join_tokens(tokens)))


def _is_redundant(context: GuardContext, diff: FileDiff, statement: Tokens) -> bool:
    """Return whether there is evidence that `statement` is no longer needed."""
    lines, names = {token.line for token in statement}, count_identifiers(statement).keys()
    errors = context.errors.filter_by_lines(diff.path, lines)
    nearby_lines = (line for line in range(min(lines) - 3, min(lines) + 4) if line in diff.new_line_by_old_line)
    nearby_texts = {get_token_texts(diff.old.lines[line]) for line in nearby_lines}
    is_repeated = all(get_token_texts(diff.old.lines[line]) in nearby_texts for line in lines)
    # Without a call, it only assigns to a name that is unused, or that older code had from a library.
    is_new = context.breaking_change.added_lines_overlap(diff.path, lines) and not context.is_merge
    unknown_names = () if is_new else names & context.missing_name_errors.names
    is_dead_code = not count_calls(statement) and (
        names & context.errors.filter_by_kind(DiagnosticKind.UNUSED).names
        or any(
            re.match(rf"(\S+ (\.|->) )*{name} ([-+*/|&^]?=|\+\+|--) ", join_tokens(statement))
            for name in unknown_names
            if not context.is_name_available(name)
        )
    )
    # The commit changed the variable to a type that releases itself.
    has_new_type = names & context.breaking_change.added_names and any(e.kind not in MISSING_NAME_KINDS for e in errors)
    return bool(
        is_repeated
        or is_dead_code
        or (has_new_type and diff.old.classify_statement(statement) == "deallocation")
        or errors.filter_by_kind(*DUPLICATE_KINDS, DiagnosticKind.NO_EFFECT)
        or any(map(context.is_symbol_removed, names))
    )


def _is_independent_conflict_side(context: GuardContext, diff: FileDiff, statement: Tokens) -> bool:
    """If both sides of a conflict edit one statement, one version remains. A statement on only one side must stay."""
    function = diff.old.find_function_at(statement[0].start)
    kept = tuple(chain(*map(diff.new.get_symbol_tokens, diff.new.list_symbols(function.name) if function else ())))
    texts = get_token_texts(statement)
    has_counterpart = any(is_similar(texts, get_token_texts(diff.new.lines[line]), 0.7) for line in group_by_line(kept))
    deleted_names = count_identifiers(statement).keys() - count_identifiers(kept).keys()
    return not has_counterpart and any(map(context.find_old_symbols, deleted_names))
