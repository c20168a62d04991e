"""Parses CMake's messages."""

import re
from itertools import takewhile

from compile_fix.analysis.log import LogLine, normalize_quotes
from compile_fix.analysis.messages import join_lines
from compile_fix.build_systems.messages import LOCATION, MISSING_DEPENDENCY, classify_build_error
from compile_fix.records import Diagnostic, DiagnosticKind, Note

MAX_MESSAGE_CHARACTERS = 600

_HEADER_PATTERN = re.compile(
    r"CMake Error(?: (?:at|in) (?P<file>.+?)(?::(?P<line>\d{1,9}))?(?: \(\w+\))?)?:(?: (?P<message>.*))?$"
)
_CALLER_PATTERN = re.compile(rf"{LOCATION} \((?P<command>\w+)\)$")
_KINDS = {
    "Compatibility with CMake <": DiagnosticKind.OBSOLETE_FEATURE,
    "Cannot find source file": DiagnosticKind.MISSING_FILE,
    MISSING_DEPENDENCY: DiagnosticKind.MISSING_DEPENDENCY,
}
_SYMBOL_PATTERNS = (
    r"required packages were not found: - ([^\s<>=]+)",
    r'provided by "([^"]+)"',
    r"Cannot find source file: (.+?)(?: Tried extensions|$)",
    r"^No (CMAKE_\w+_COMPILER) could be found",
)


def parse_error(line: LogLine) -> Diagnostic | None:
    """The message is the indented block below `line`. An error inside a module is located at the project's call."""
    if not (header := _HEADER_PATTERN.match(line.normalized_text)):
        return None
    indent = _get_indent(line.text)
    lines = line.read_next(80)
    block = list(takewhile(lambda text: not text or _get_indent(text) > indent or "Call Stack" in text, lines))
    body = takewhile(lambda text: "Call Stack" not in text, block)
    message = " ".join(normalize_quotes(" ".join([header["message"] or "", *body])).split())
    callers = [
        Note(file=call["file"], line=int(call["line"]), message=f"called from {call['command']}")
        for text in block
        if (call := _CALLER_PATTERN.match(text.strip()))
    ]
    origin = Note(file=header["file"] or "", line=int(header["line"] or 0), message="raised here")
    location = next((note for note in [origin, *callers] if "/Modules/" not in note.file), origin)
    error = Diagnostic(
        tool="cmake",
        file=location.file,
        line=location.line,
        message=message,
        notes=tuple(note for note in callers if note is not location),
        text=join_lines(line.text, *block),
    )
    pkg_config_output = " ".join(line.read_previous(3)) if "required package" in message else ""
    error = classify_build_error(error, _KINDS, _SYMBOL_PATTERNS, pkg_config_output)
    return error.replace(message=message.partition(" Tried extensions")[0][:MAX_MESSAGE_CHARACTERS])


def _get_indent(text: str) -> int:
    return len(text) - len(text.lstrip())
