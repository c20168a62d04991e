"""Reads the details of compiler messages that `DiagnosticKind` does not record."""

import re

from compile_fix.analysis.diagnostic_set import DiagnosticSet


def filter_by_message(errors: DiagnosticSet, pattern: str) -> DiagnosticSet:
    """Search for `pattern` in each message followed by its warning option, such as `-Wswitch`."""
    return errors.filter_errors(lambda error: re.search(pattern, f"{error.message} -W{error.warning_option}"))


def find_suggested_header(errors: DiagnosticSet) -> str:
    """Return the system header that the compiler suggests, with its angle brackets, or ""."""
    notes = " ".join(note.message for error in errors for note in error.notes if "include" in note.message)
    return next(iter(re.findall(r"<[\w./]+>", notes)), "")
