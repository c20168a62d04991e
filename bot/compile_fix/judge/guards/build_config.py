"""Detects shell commands, conditions and deletions in build files that hide a failure."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.findings import LineRule, apply_line_rules, create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.tokens import join_tokens
from compile_fix.records import Finding

NAME = "descriptions"
_create_finding = partial(create_finding, NAME)

_LINE_RULES = (
    LineRule("ignores a failure", r"(\|\||;) (true|:|exit 0|touch)( |$)|^set \+ e", reject=True),
    LineRule("disables a build step", r"^if (\( )?(false|0|off)( \))?$", reject=True),
    LineRule(
        "rewrites the source during the build",
        r"\b(sed|perl) (\S+ )*?-p?i\b|\bgit (checkout|revert|apply)|\bpatch -",
        reject=True,
    ),
    LineRule("downloads during the build", r"\b(curl|wget) (-|http)", reject=False),
)
_PLATFORM_PATTERN = re.compile(r"win|msvc|apple|darwin|system|compiler|version|else", re.IGNORECASE)
_CONDITION_START_PATTERN = re.compile(r"if(n?eq|n?def)?", re.IGNORECASE)
_CONDITION_END_PATTERN = re.compile(r"endif|fi", re.IGNORECASE)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    inserted_words = {token.text for diff in context.build_file_diffs for token in diff.inserted_tokens}
    for diff in context.build_file_diffs:
        yield from apply_line_rules(NAME, _LINE_RULES, diff)
        # A failing statement that passes unchanged under a new condition is no longer run.
        for line in sorted(context.errors.get_lines(diff.path) & find_newly_conditional_lines(diff)):
            reject = context.breaking_change.adds_line(diff.path, line) and not adds_platform_test(diff)
            yield _create_finding(diff.path, line, "skips the statement that failed", reject=reject)
        for hunk in diff.hunks:
            errors, words = context.get_hunk_errors(diff, hunk), {t.text for t in hunk.old if t.kind == "name"}
            is_new = context.breaking_change.added_lines_overlap(diff.path, hunk.old_lines) and not context.is_merge
            is_listing = any(context.file_types.is_code(w) or context.file_types.is_intermediate(w) for w in words)
            if errors and words and is_new and not (hunk.new or is_listing or words & inserted_words):
                reject = not any(re.search("already|duplicate", error.message) for error in errors)
                yield _create_finding(diff.path, hunk.old_line, "deletes a statement of the commit", reject=reject)


def find_newly_conditional_lines(diff: FileDiff) -> set[int]:
    """Return the old numbers of the unchanged lines that the patch encloses in a condition."""
    starts, ends = (
        [token.line for token in diff.added_tokens if pattern.fullmatch(token.text)]
        for pattern in (_CONDITION_START_PATTERN, _CONDITION_END_PATTERN)
    )
    return {old for old, new in diff.new_line_by_old_line.items() if bisect_left(starts, new) > bisect_left(ends, new)}


def adds_platform_test(diff: FileDiff) -> bool:
    return bool(_PLATFORM_PATTERN.search(join_tokens(diff.added_tokens)))
