"""Parses, compares and formats the errors in build logs, without I/O."""

from compile_fix.diagnostics.causes import infer_break_cause
from compile_fix.diagnostics.fingerprint import compute_failure_key, is_same_failure
from compile_fix.diagnostics.parsing import parse_log
from compile_fix.diagnostics.rendering import format_diagnostics, format_headline
from compile_fix.diagnostics.triage import classify_log, is_network_failure

__all__ = [
    "classify_log",
    "compute_failure_key",
    "format_diagnostics",
    "format_headline",
    "infer_break_cause",
    "is_network_failure",
    "is_same_failure",
    "parse_log",
]
