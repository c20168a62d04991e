"""Parses the messages of mypy and pyright."""

import re
from itertools import takewhile

from compile_fix.analysis.log import LogLine
from compile_fix.analysis.messages import NOTE_PATTERN, create_note
from compile_fix.languages import message_rules
from compile_fix.languages.message_rules import ANNOTATION_PREFIX, PATH, POSITION, MessageRules
from compile_fix.records import Diagnostic, DiagnosticKind

TRIGGERS = (": error", ": (?<=error: )")

_FILE = rf"{ANNOTATION_PREFIX}(?P<file>{PATH}\.pyi?)"
_MYPY = re.compile(
    rf"{_FILE}(?::(?P<line>\d{{1,9}})(?::(?P<column>\d{{1,9}})(?::\d+:\d+)?)?)?: error: ?(?P<message>.*)"
)
_MYPY_CODE = re.compile(r"(?:^| +)\[([a-z-]+)\]$")
_PYRIGHT = re.compile(rf"{_FILE}:{POSITION} - error: (?P<message>.+)")
_PYRIGHT_CODE = re.compile(r" \((report\w+)\)$")
_RULES = MessageRules(
    kinds={
        r"^import-untyped|^reportMissingTypeStubs": DiagnosticKind.MISSING_DEPENDENCY,
        r"^import(?:-not-found)? |^reportMissing(?:Imports|ModuleSource)": DiagnosticKind.UNRESOLVED_IMPORT,
        r"is read-only|cannot assign to final|declared as Final": DiagnosticKind.MUTABILITY,
        r"^reportPrivate|does not explicitly export": DiagnosticKind.INACCESSIBLE,
        r"^(?:name-defined|attr-defined|used-before-def|reportUndefinedVariable)"
        r"|^reportAttributeAccessIssue (?!Cannot assign)": DiagnosticKind.UNRESOLVED_NAME,
        r'^(?:exhaustive-match|reportMatchNotExhaustive)|"assert_never"': DiagnosticKind.NON_EXHAUSTIVE,
        r"^(?:call-arg|call-overload|override|abstract|report(?:CallIssue|Incompatible|Abstract))": (
            DiagnosticKind.SIGNATURE_MISMATCH
        ),
        r"^(?:arg-type|assignment|return-value|union-attr|operator|index|\w+-item|type-var|no-any-return"
        r"|report(?:Argument|Assignment|Return|Optional|Operator|Index|Attribute))": DiagnosticKind.TYPE_MISMATCH,
        r"^(?:no-redef|reportRedeclaration)": DiagnosticKind.DUPLICATE_DEFINITION,
        r"^(?:unused-(?:coroutine|awaitable)|reportUnused(?:Coroutine|CallResult))": DiagnosticKind.UNUSED_RESULT,
        r"^(?:unreachable|redundant-|comparison-overlap"
        r"|reportUn(?:necessary|reachable|usedExpr))": DiagnosticKind.NO_EFFECT,
        r"^(?:unused-ignore|reportUnused)": DiagnosticKind.UNUSED,
        r"^(?:deprecated|reportDeprecated)": DiagnosticKind.DEPRECATED,
        r"requires Python 3|only supported in Python 3": DiagnosticKind.LANGUAGE_LEVEL,
        r"^syntax |^Expected |was not closed|^Unexpected indent|^Unindent": DiagnosticKind.SYNTAX,
        r"^(?:no-untyped-|type-arg|var-annotated|report(?:Unknown|Missing))": DiagnosticKind.LINT,
        r"^Duplicate module|^Source file found twice": DiagnosticKind.BUILD_CONFIG,
    },
    symbol_patterns=(
        r'(?:attribute|in call to|Argument \S+ to|arguments? (?:"\w+" )?for|to function|in function) "([\w.]+)"',
        r'^(?!Incompatible |Type |Unsupported |Argument of |Operator |Expected |Result of )[^"]*"([\w.]+)"',
    ),
)


def parse_error(line: LogLine) -> Diagnostic | None:
    if match := _PYRIGHT.match(line.text):
        lines = message_rules.read_detail_lines(line, r"(?: {4}| *\xa0)(?!.*:\d+:\d+ - )")
        details = [text.replace("\xa0", " ") for text in lines]
        code = _PYRIGHT_CODE.search([line.text, *details][-1])
        message, *notes = (_PYRIGHT_CODE.sub("", text) for text in (match["message"], *details))
        fields = match.groupdict() | {"message": message, "code": code and code[1]}
        return _RULES.create_diagnostic(fields, [line.text, *details], notes)
    match = _MYPY.match(line.text)
    return match and _parse_mypy_error(line, match)


def _parse_mypy_error(line: LogLine, match: re.Match[str]) -> Diagnostic | None:
    following = list(line.read_next(message_rules.MAX_DETAIL_LINES))
    message, wrapped = match["message"], []
    if not _MYPY_CODE.search(message):  # `--pretty` wraps the message, and then prints the source with a caret
        wrapped = list(takewhile(lambda text: re.match(r"(?!\S+\.pyi?:|Found \d)\S", text), following))
        wrapped *= bool(wrapped and _MYPY_CODE.search(wrapped[-1]))
        message = " ".join([message, *wrapped]).strip()
    code = _MYPY_CODE.search(message)
    if not (match["line"] or code or re.match("Duplicate module|Source file found", message)):
        return None  # argparse prints `script.py: error: message`
    del following[: len(wrapped)]
    details = list(takewhile(lambda text: text.startswith("    ") or NOTE_PATTERN.match(text), following))
    notes = [create_note(note) for note in map(NOTE_PATTERN.match, details) if note and "https://" not in note[0]]
    fields = match.groupdict() | {"message": _MYPY_CODE.sub("", message), "code": code and code[1]}
    return _RULES.create_diagnostic(fields, [line.text, *wrapped, *details], notes)
