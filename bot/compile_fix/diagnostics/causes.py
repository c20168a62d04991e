"""Infers the cause of a build failure from its diagnostics. A fixer that repairs the failure overrides it."""

from collections.abc import Sequence

from compile_fix.records import BreakCause, Diagnostic, DiagnosticKind

_KINDS_BY_CAUSE = {
    BreakCause.MISSING_INCLUDE: {DiagnosticKind.UNRESOLVED_IMPORT},
    BreakCause.UNDECLARED_NAME: {DiagnosticKind.UNRESOLVED_NAME, DiagnosticKind.INCOMPLETE_TYPE},
    BreakCause.SIGNATURE_MISMATCH: {DiagnosticKind.SIGNATURE_MISMATCH},
    BreakCause.TYPE_ERROR: {DiagnosticKind.TYPE_MISMATCH},
    BreakCause.MUTABILITY: {DiagnosticKind.MUTABILITY},
    BreakCause.INACCESSIBLE_NAME: {DiagnosticKind.INACCESSIBLE},
    BreakCause.NON_EXHAUSTIVE_MATCH: {DiagnosticKind.NON_EXHAUSTIVE},
    BreakCause.STALE_LOCKFILE: {DiagnosticKind.STALE_LOCKFILE},
    BreakCause.SYNTAX_ERROR: {DiagnosticKind.SYNTAX},
    BreakCause.WARNING_AS_ERROR: {
        *(DiagnosticKind.UNUSED, DiagnosticKind.UNUSED_RESULT, DiagnosticKind.NO_EFFECT),
        *(DiagnosticKind.DEPRECATED, DiagnosticKind.LINT),
    },
    BreakCause.LANGUAGE_LEVEL: {DiagnosticKind.LANGUAGE_LEVEL},
    BreakCause.TOOLCHAIN_CHANGE: {DiagnosticKind.OBSOLETE_FEATURE},
    BreakCause.BUILD_DESCRIPTION: {
        *(DiagnosticKind.MISSING_FILE, DiagnosticKind.BUILD_CONFIG, DiagnosticKind.COMMAND_FAILED),
    },
}


def infer_break_cause(diagnostics: Sequence[Diagnostic]) -> BreakCause:
    """Return the cause of the first error, unless a later one reports a merge conflict, which causes other errors."""
    if any(diagnostic.kind is DiagnosticKind.MERGE_CONFLICT for diagnostic in diagnostics):
        return BreakCause.MERGE_CONFLICT
    if not diagnostics:
        return BreakCause.OTHER
    first = diagnostics[0]
    if first.kind is DiagnosticKind.MISSING_DEPENDENCY:
        return BreakCause.MISSING_DEPENDENCY
    if first.tool == "linker":
        return BreakCause.LINK_ERROR
    default = BreakCause.WARNING_AS_ERROR if first.kind and first.warning_option else BreakCause.OTHER
    return next((cause for cause, kinds in _KINDS_BY_CAUSE.items() if first.kind in kinds), default)
