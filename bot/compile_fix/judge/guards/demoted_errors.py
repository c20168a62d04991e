"""Detects an error that the patch turns into a warning, by any means."""

import posixpath
from collections.abc import Iterator

from compile_fix import diagnostics
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.records import Diagnostic, Finding

NAME = "flags"


def check_patch(context: GuardContext) -> Iterator[Finding]:
    error_keys = set(map(_get_message_key, context.errors))
    for invocation in context.rebuild.invocations if context.rebuild else ():
        if invocation.stderr and invocation.status == 0:
            for warning in diagnostics.parse_log(invocation.stderr, warnings=True):
                if _get_message_key(warning) in error_keys:
                    reason = f"the error remains as a warning: {warning.message}"
                    yield create_finding(NAME, warning.file, warning.line, reason, reject=True)


def _get_message_key(diagnostic: Diagnostic) -> tuple[str, str]:
    return posixpath.basename(diagnostic.file), diagnostic.message
