"""Parses the messages of javac, as it, Gradle, Ant and Maven print them."""

import re
from itertools import takewhile

from compile_fix.analysis.log import LogLine
from compile_fix.languages import message_rules
from compile_fix.languages.message_rules import ANNOTATION_PREFIX, PATH, POSITION, MessageRules
from compile_fix.records import Diagnostic, DiagnosticKind

TRIGGERS = (": error", r"java:(?<=\.java:)(?:\[\d|\d+: warning)")
WERROR_MESSAGE = "warnings found and -Werror specified"
COMPILATION_BOUNDARY = r"> Task |--- [\w.:-]+ \(|(?<!\[INFO\] )\b\d+ warnings?\n"

_JAVAC = re.compile(
    rf"(?P<prefix>{ANNOTATION_PREFIX}(?:\[javac\] )?)(?P<file>{PATH}\.java):(?P<line>\d{{1,9}}): "
    r"(?P<severity>error|warning): (?:\[(?P<code>[\w-]+)\] )?(?P<message>.+)"
)
_MAVEN = re.compile(
    rf"\s*+(?:[\d:.,]+ )?(?:\[(?P<severity>ERROR|WARN(?:ING)?)\] +|(?P<annotation>Error|Warning): +)"
    rf"(?P<file>{PATH}\.java):\[(?:{POSITION}|(?P<only_line>\d{{1,9}}))\] "
    r"(?:error: )?(?:\[(?P<code>[\w-]+)\] )?(?P<message>.+)"
)
_MAVEN_DETAIL_PREFIX = r"(?:\[ERROR\] |Error:  )?"
_RULES = MessageRules(
    kinds={
        r"not supported in -source|preview feature": DiagnosticKind.LANGUAGE_LEVEL,
        r"^package (?-i:[A-Z])\w*(?:\.\w+)* does not exist|^cannot find symbol": DiagnosticKind.UNRESOLVED_NAME,
        r"^package \S+ (?:does not exist|is not visible)"
        r"|^module not found|^cannot access": DiagnosticKind.UNRESOLVED_IMPORT,
        r"cannot be applied to|no suitable (?:method|constructor)|does not override|cannot (?:override|implement)"
        r"|unreported exception|thrown types|inherits unrelated defaults": DiagnosticKind.SIGNATURE_MISMATCH,
        r"incompatible types|bad operand|cannot be (?:dereferenced|converted)|incomparable types"
        r"|not applicable to|static context": DiagnosticKind.TYPE_MISMATCH,
        r"has (?:private|protected) access|is not public in": DiagnosticKind.INACCESSIBLE,
        r"does not cover all": DiagnosticKind.NON_EXHAUSTIVE,
        r"is already defined|^duplicate ": DiagnosticKind.DUPLICATE_DEFINITION,
        r"final variable|effectively final|already have been assigned": DiagnosticKind.MUTABILITY,
        r"has been deprecated": DiagnosticKind.DEPRECATED,
        r"^unreachable statement|is never thrown": DiagnosticKind.NO_EFFECT,
        r" expected$|^illegal (?:start|character)|^not a statement|end of file|^unclosed ": DiagnosticKind.SYNTAX,
    },
    symbol_patterns=(
        r"^cannot find symbol: (?:\w+ )+(?:<.*?>)?([\w$]+)",
        r"^package (\S+) ",
        r"(?:^method|^constructor|abstract method|found for|^variable|^duplicate class:) "
        r"(?:<.*?>)?(?:[\w$]+\.)*([\w$]+)",
        r"^(?:unreported exception|cannot access) (?:[\w$]+\.)*([\w$]+)",
        r"^([\w$]+)(?:\(.*?\))? (?:has \w+ access|is not public|in \S+ (?:has been deprecated|cannot))",
    ),
)


def parse_error(line: LogLine) -> Diagnostic | None:
    if match := _JAVAC.match(line.text):
        return _create_diagnostic(line, match, *_read_javac_details(line, match["prefix"]))
    if match := _MAVEN.match(line.text):
        lines = message_rules.read_detail_lines(line, rf"{_MAVEN_DETAIL_PREFIX} +[^\s/]")
        details = [re.sub(f"^{_MAVEN_DETAIL_PREFIX}", "", text) for text in lines]
        return _create_diagnostic(line, match, match["column"], lines, details)
    return None


def _read_javac_details(line: LogLine, prefix: str) -> tuple[str | None, list[str], list[str]]:
    """Return the caret's column, all lines of the message after the first, and those among them below the caret."""
    prefix = re.sub("Error: |Warning: ", "", prefix)  # Gradle's summary and Ant indent every line
    lines = [text.removeprefix(prefix) for text in line.read_next(message_rules.MAX_DETAIL_LINES)]
    if len(lines) < 2 or lines[1].strip() != "^":
        return None, [], []
    details = list(takewhile(lambda text: text.startswith("  ") and not _JAVAC.match(text), lines[2:]))
    return str(len(lines[1])), [*lines[:2], *details], details


def _create_diagnostic(
    line: LogLine, match: re.Match[str], column: str | None, lines: list[str], details: list[str]
) -> Diagnostic | None:
    is_warning = (match["severity"] or match["annotation"]).lower().startswith("warn")
    if is_warning and not message_rules.is_in_same_section(line, WERROR_MESSAGE, COMPILATION_BOUNDARY):
        return None
    message = match["message"]
    details = [" ".join(text.split()) for text in details]
    if details and details[0].startswith("symbol: "):
        message += details.pop(0).removeprefix("symbol")
    fields = {"file": match["file"], "line": match["line"] or match["only_line"], "column": column}
    fields |= {"code": match["code"], "message": message, "kind": DiagnosticKind.LINT if is_warning else None}
    return _RULES.create_diagnostic(fields, [line.text, *lines], details)
