"""Parses the messages of the Autotools, of `configure` scripts and of pkg-config."""

import re

from compile_fix.analysis.log import LogLine
from compile_fix.analysis.messages import join_lines, match_diagnostic
from compile_fix.build_systems.messages import MISSING_DEPENDENCY, MISSING_PACKAGE, classify_build_error
from compile_fix.records import Diagnostic, DiagnosticKind

_FAILED_COMMAND = r"(?:autoreconf|aclocal|autom4te|automake)[\d.-]*: error: (?P<message>.* failed with exit status.*)"
_CONFIGURE_ERRORS = (
    r"(?:configure|config\.status): error: (?!in ')(?P<message>.+)",
    r"\S*configure: (?:line )?\d+: (?P<message>[sS]yntax error.*)",
)
_AUTOTOOLS_ERRORS = (
    r"(?P<file>[^:]{1,400}\.(?:ac|am|m4|in)):(?P<line>\d{1,9}): error: (?P<message>.+)",
    r"(?:auto\w+|aclocal|libtool\w*|configure\.ac)[\d.-]*: +error: (?P<message>.+)",
)
_MISSING_PROGRAM = r"(?P<message>Can't exec \"(?P<symbol>[^\"]+)\").*"
_MISSING_PACKAGES = (
    r"(?P<message>Package (?P<symbol>\S+) was not found in the pkg-config search path)",
    rf"(?P<message>{MISSING_PACKAGE})",
)
_KINDS = {MISSING_DEPENDENCY: DiagnosticKind.MISSING_DEPENDENCY}
_SYMBOL_PATTERNS = (
    r"Package requirements \(([^\s<>=)]+)",
    r"(?:undefined (?:or overquoted )?macro:|syntax error near unexpected token .*? ')\s*([A-Z][A-Z0-9]*_\w+)",
)
_FAILED_CHECK_PATTERN = re.compile(
    r"checking (?:for )?(?:\S+ in -l|library containing )?([^\s<>=]+).*\.\.\. (?:no|not found)$"
)


def parse_error(line: LogLine) -> Diagnostic | None:
    if failure := match_diagnostic(line, "autotools", [_FAILED_COMMAND], DiagnosticKind.COMMAND_FAILED):
        return failure.replace(text=join_lines(*reversed(list(line.read_previous(8))), line.text))
    if error := match_diagnostic(line, "configure", _CONFIGURE_ERRORS, DiagnosticKind.BUILD_CONFIG):
        return _add_failed_check(error, line)
    error = match_diagnostic(line, "autotools", _AUTOTOOLS_ERRORS, DiagnosticKind.BUILD_CONFIG)
    return error and classify_build_error(error, _KINDS, _SYMBOL_PATTERNS)


def parse_missing_dependency(line: LogLine) -> Diagnostic | None:
    program = match_diagnostic(line, "autotools", [_MISSING_PROGRAM], DiagnosticKind.MISSING_DEPENDENCY)
    return program or match_diagnostic(line, "configure", _MISSING_PACKAGES, DiagnosticKind.MISSING_DEPENDENCY)


def _add_failed_check(error: Diagnostic, line: LogLine) -> Diagnostic:
    """`configure` messages are free text, so the symbol falls back to the check that failed on the previous line."""
    details = [text for text in line.read_next(4) if "ackage '" in text or "configure: line" in text]
    previous = next(line.read_previous(1), "").strip()
    check = _FAILED_CHECK_PATTERN.match(previous)
    error = classify_build_error(error, _KINDS, _SYMBOL_PATTERNS, " ".join(details))
    text = join_lines(previous if check else "", error.text, *details)
    return error.replace(symbol=error.symbol or (check[1] if check else ""), text=text)
