"""Parses Make's messages."""

from compile_fix.analysis.log import LogLine
from compile_fix.analysis.messages import join_lines, match_diagnostic
from compile_fix.build_systems.messages import LOCATION, classify_build_error
from compile_fix.records import Diagnostic, DiagnosticKind

_PROGRAM = r"[\w./-]{0,200}?make(?:\[\d+\])?"
_STOP = r"\.?(?: +(?:Stop|Schluss)\.)?$"
_FAILED_RECIPE = (
    rf"{_PROGRAM}: \*\*\* \[(?:{LOCATION}: |<builtin>: )?(?P<message>(?P<symbol>[^\]]+)\] (?!.*\(ignored\)).+)"
)
_ERRORS = (
    rf"{_PROGRAM}: \*\*\* (?!\[|Waiting|Deleting|Es wird|Warte)(?P<message>.+?){_STOP}",
    rf"{LOCATION}: \*\*\* (?P<message>.+?){_STOP}",
)
_MISSING_PROGRAM = rf"{_PROGRAM}: (?P<message>'?(?P<symbol>[^\s:']+)'?: No such file or directory)$"


def parse_error(line: LogLine) -> Diagnostic | None:
    if failure := match_diagnostic(line, "make", [_FAILED_RECIPE], DiagnosticKind.COMMAND_FAILED):
        text = join_lines(*reversed(list(line.read_previous(8))), line.text)
        return failure.replace(message=failure.message.replace("] ", ": ", 1), text=text)
    error = match_diagnostic(line, "make", _ERRORS, DiagnosticKind.BUILD_CONFIG)
    return error and classify_build_error(error, {"No rule to make target|Keine Regel": DiagnosticKind.MISSING_FILE})


def parse_missing_program(line: LogLine) -> Diagnostic | None:
    return match_diagnostic(line, "shell", [_MISSING_PROGRAM], DiagnosticKind.MISSING_DEPENDENCY)
