"""Creates the findings of guards."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compile_fix.analysis.file_diff import FileDiff
from compile_fix.analysis.tokens import join_tokens
from compile_fix.records import Finding, Severity

_OPTIONAL_COMMAND_PATTERN = re.compile(r"\b(rm|mkdir|rmdir|grep|pkg-config)\b")  # these may fail in a correct build


def create_finding(guard: str, file: str, line: int, reason: str, *, reject: bool) -> Finding:
    """Return a rejection if `reject`, and otherwise a warning. Reject only a patch that cannot be right.

    `line` is in the patched file for added code, and in the unpatched file for removed code.
    """
    severity = Severity.REJECT if reject else Severity.WARNING
    return Finding(guard=guard, severity=severity, file=file, line=line, reason=reason)


class LineRule(NamedTuple):
    reason: str
    pattern: str  # searched for in the joined tokens of each changed line, ignoring case
    reject: bool


def apply_line_rules(guard: str, rules: Iterable[LineRule], diff: FileDiff) -> Iterator[Finding]:
    """Yield a finding for each line of a build file that newly matches one of `rules`."""
    for rule in rules:
        for line in diff.find_new_matches(re.compile(rule.pattern, re.IGNORECASE)):
            is_optional = _OPTIONAL_COMMAND_PATTERN.search(join_tokens(diff.new.lines[line]))
            yield create_finding(guard, diff.path, line, rule.reason, reject=rule.reject and not is_optional)
