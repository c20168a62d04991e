"""Helpers for implementing `Plugin.parse_diagnostic`."""

import re
from collections.abc import Iterable, Mapping

from compile_fix.analysis.log import LogLine, normalize_quotes
from compile_fix.records import Diagnostic, DiagnosticKind, Note

# The GNU format, `file:line:column: error: message`, and its Microsoft variant. GNU tools translate the severity.
ERROR = (
    "(?:fatal |internal compiler )?error|Error|sorry, unimplemented|(?:schwerwiegender )?Fehler|erreur(?: fatale)?"
    "|errore(?: fatale)?|erro(?:r? fatal)?|(?:фатальная )?ошибка|(?:致命)?错误|(?:致命的)?エラー"
)
COLON = " ?[:\uff1a] ?"
FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:|\"'][^:|\"]{0,400}?)"
LOCATION = rf"\s*+{FILE}[:(](?P<line>\d{{1,9}})(?:[:,](?P<column>\d{{1,9}}))?\)? ?: "
MESSAGE_PATTERN = re.compile(
    rf"{LOCATION}(?:{ERROR}|(?P<warning>warning))(?: (?P<code>[A-Z]+\d+))?{COLON}(?P<message>.+)"
)
NOTE_PATTERN = re.compile(rf"{LOCATION}(?:note|Anmerkung|nota|замечание|附注|備考|message){COLON}(?P<message>.+)")
QUOTED_SYMBOL = r"^(?!expected |missing |syntax error)[^']*' ?([^']+?) ?'"


def match_diagnostic(line: LogLine, tool: str, patterns: Iterable[str], kind: DiagnosticKind) -> Diagnostic | None:
    """Return the diagnostic for the first of `patterns` that matches `line`. Group names are field names."""
    for pattern in patterns:
        if match := re.match(pattern, line.normalized_text):
            fields = {name: value for name, value in match.groupdict().items() if value}
            return Diagnostic.model_validate({"tool": tool, "kind": kind, "text": line.text, **fields})
    return None


def classify_message(message: str, patterns: Mapping[str, DiagnosticKind]) -> DiagnosticKind | None:
    """Return the kind for the first of `patterns` that occurs in `message`, ignoring case."""
    if re.search("conflict marker|<<<<<<<", message, re.IGNORECASE):
        return DiagnosticKind.MERGE_CONFLICT
    return next((kind for pattern, kind in patterns.items() if re.search(pattern, message, re.IGNORECASE)), None)


def find_symbol(message: str, patterns: Iterable[str], flags: re.RegexFlag = re.NOFLAG) -> str:
    """Return group 1 of the first of `patterns` that occurs in `message`."""
    return next((match[1] for pattern in patterns if (match := re.search(pattern, message, flags))), "")


def create_note(match: re.Match[str]) -> Note:
    """Convert a match of `LOCATION` that also has a `message` group."""
    line, column = int(match["line"]), int(match["column"] or 0)
    return Note(file=match["file"], line=line, column=column, message=normalize_quotes(match["message"]))


def join_lines(*lines: str) -> str:
    return "\n".join(lines).strip("\n")
