"""Detects removed or weakened assertions, skipped tests and changed expected outputs."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.diagnostic_set import DUPLICATE_KINDS
from compile_fix.analysis.file_diff import DiffHunk, FileDiff
from compile_fix.analysis.file_types import is_test_file
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.parsed_file import Assertion, ParsedFile
from compile_fix.analysis.tokens import Tokens, count_identifiers, is_literal
from compile_fix.records import DiagnosticKind, Finding

NAME = "assertions"
_create_finding = partial(create_finding, NAME)

_COMPARISON_OPERATORS = {"==", "!=", "<", ">", "<=", ">=", "||", "!"}
_EXPECTED_OUTPUT_PATTERN = re.compile(r"\.(expected|golden|out|ok|ref|exp|snap)\b|expected")


def check_patch(context: GuardContext) -> Iterator[Finding]:
    has_fewer_assertions = sum(len(diff.old.assertions) - len(diff.new.assertions) for diff in context.code_diffs) > 0
    for diff in context.code_diffs:
        old_index, new_index = _index_assertions(diff.old), _index_assertions(diff.new)
        for hunk in diff.hunks:
            old, new = _list_assertions(old_index, hunk.old), _list_assertions(new_index, hunk.new)
            if len(old) > len(new) and has_fewer_assertions:
                yield _create_removal_finding(context, diff, hunk, old[0])
            elif old and new:
                yield from _check_changed_assertions(context, diff, hunk, old, new)
    for diff in context.build_file_diffs:
        if is_test_file(diff.path) and _EXPECTED_OUTPUT_PATTERN.search(diff.path):
            yield _create_finding(diff.path, 0, "changes the expected output of a test", reject=True)


def _index_assertions(file: ParsedFile) -> dict[int, Assertion]:
    """Return the innermost assertion at each token offset."""
    return {token.start: assertion for assertion in file.assertions for token in assertion.tokens}


def _list_assertions(index: dict[int, Assertion], tokens: Tokens) -> list[Assertion]:
    return list({id(assertion): assertion for token in tokens if (assertion := index.get(token.start))}.values())


def _create_removal_finding(context: GuardContext, diff: FileDiff, hunk: DiffHunk, assertion: Assertion) -> Finding:
    errors, (name, *arguments) = context.get_hunk_errors(diff, hunk), assertion.tokens
    is_inactive = assertion.is_compile_time and not arguments and not errors
    is_obsolete = any(map(context.is_symbol_removed, count_identifiers(hunk.old)))
    is_redundant = hunk.has_conflict or errors.filter_by_kind(*DUPLICATE_KINDS, DiagnosticKind.NO_EFFECT)
    reject = not (is_inactive or is_obsolete or is_redundant)
    return _create_finding(diff.path, name.line, f"removes the check {name.text}", reject=reject)


def _check_changed_assertions(
    context: GuardContext, diff: FileDiff, hunk: DiffHunk, old: list[Assertion], new: list[Assertion]
) -> Iterator[Finding]:
    """Adapting to a new interface changes the names in an assertion, but not its values and comparisons."""
    errors = context.get_hunk_errors(diff, hunk)
    old_terms, new_terms = _count_terms(old), _count_terms(new)
    added_terms = new_terms - old_terms
    if "||" in added_terms or (_has_identifier_argument(old) and not _has_identifier_argument(new)):
        yield _create_finding(diff.path, hunk.new_line, "makes an assertion always pass", reject=True)
    elif added_terms and old_terms - new_terms:
        if errors and any(assertion.is_compile_time for assertion in old):
            reject = not _COMPARISON_OPERATORS.isdisjoint(added_terms)  # the value may have to follow the commit
        else:
            type_errors = errors.filter_by_kind(DiagnosticKind.TYPE_MISMATCH, DiagnosticKind.LINT)
            reject = is_test_file(diff.path) and not type_errors
        yield _create_finding(diff.path, hunk.new_line, "changes what an assertion expects", reject=reject)


def _has_identifier_argument(assertions: list[Assertion]) -> bool:
    return any(count_identifiers(assertion.tokens[1:]) for assertion in assertions)


def _count_terms(assertions: list[Assertion]) -> Counter[str]:
    """Count the names, literals and comparison operators of `assertions`."""
    terms = Counter(assertion.tokens[0].text for assertion in assertions)
    for token in (token for assertion in assertions for token in assertion.tokens):
        if token.is_constant:
            terms[token.text[:4].lower()] += 1  # spellings such as `NULL` and `nullptr` are one value
        elif is_literal(token) or token.text in _COMPARISON_OPERATORS:
            terms[re.sub(r"(?<=\d)[uUlLfF]+$", "", token.text)] += 1  # so are `3` and `3u`
    return terms
