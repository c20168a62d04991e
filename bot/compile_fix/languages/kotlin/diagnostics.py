"""Parses the messages of the Kotlin compiler, as it, Gradle and Maven print them."""

import re
from urllib.parse import unquote

from compile_fix.analysis.log import LogLine
from compile_fix.languages import message_rules
from compile_fix.languages.java.diagnostics import COMPILATION_BOUNDARY, WERROR_MESSAGE
from compile_fix.languages.message_rules import ANNOTATION_PREFIX, PATH, POSITION, MessageRules
from compile_fix.records import Diagnostic, DiagnosticKind

TRIGGERS = (": error", r": (?<=[ew]: )(?<![^\s\]][ew]: )", r"kt:(?<=\.kt:)(?: \(\d|\[\d|\d+:\d+(?: |: warning))")

_FILE = rf"(?P<file>{PATH}\.kts?)"
_MESSAGE = r"(?:\[(?P<code>[A-Z_]+)\] )?(?P<message>.+)"
_DECLARATION = r"(?!.*\.kts?:)\s*(?:\w+ )*(?:fun|val|var|class|constructor)\b"
_PATTERNS = (
    re.compile(rf"{ANNOTATION_PREFIX}{_FILE}:{POSITION}: (?P<severity>error|warning): {_MESSAGE}"),
    re.compile(
        rf"{ANNOTATION_PREFIX}(?P<severity>[ew]:|\[ERROR\]|\[WARNING\]|(?<=Error: )) *(?:\[ksp\] )?"
        rf"(?:file://(?:/(?=\w:))?)?{_FILE}:(?: ?[(\[])?{POSITION}[)\]]?:? {_MESSAGE}"
    ),
)
_RULES = MessageRules(
    kinds={
        r"unresolved reference|no parameter with name|cannot find a parameter": DiagnosticKind.UNRESOLVED_NAME,
        r"only available since|incompatible version of kotlin": DiagnosticKind.LANGUAGE_LEVEL,
        r"no value passed for|too many arguments|overrides nothing|does not implement abstract"
        r"|none of the following|resolution ambiguity|suspend function": DiagnosticKind.SIGNATURE_MISMATCH,
        r"type mismatch|only safe \(|smart cast|cannot infer"
        r"|cannot be applied to|non-null type": DiagnosticKind.TYPE_MISMATCH,
        r"must be exhaustive": DiagnosticKind.NON_EXHAUSTIVE,
        r"cannot access": DiagnosticKind.INACCESSIBLE,
        r"cannot be reassigned": DiagnosticKind.MUTABILITY,
        r"redeclaration|conflicting (?:overloads|declarations|import)": DiagnosticKind.DUPLICATE_DEFINITION,
        r"is deprecated": DiagnosticKind.DEPRECATED,
        r"API is experimental|needs opt-in": DiagnosticKind.LINT,
        r"is never used|is unused": DiagnosticKind.UNUSED,
        r"unreachable code|is always '|no cast needed|unnecessary ": DiagnosticKind.NO_EFFECT,
        r"syntax error|in a character literal|expecting |unexpected tokens": DiagnosticKind.SYNTAX,
    },
    symbol_patterns=(
        r"(?i)unresolved reference:? '?([\w$]+)",
        r"(?i)(?:parameter|with name|^variable) '([\w$]+)'",
        r"(?i)(?:^(?!'(?:val|when|if)')|cannot access |arguments for )'(?:[\w ]+ )?(?:[\w$]+\.)*([\w$]+)[(:']",
    ),
)


def parse_error(line: LogLine) -> Diagnostic | None:
    text = line.text
    if not (match := next(filter(None, (pattern.match(text) for pattern in _PATTERNS)), None)):
        return None
    fields = match.groupdict()
    if "w" in fields.pop("severity").lower():
        if not message_rules.is_in_same_section(line, WERROR_MESSAGE, COMPILATION_BOUNDARY):
            return None
        fields["kind"] = DiagnosticKind.LINT
    if "file://" in text:
        fields["file"] = unquote(match["file"])
    # A message that ends with a colon lists declarations on the next lines.
    details = message_rules.read_detail_lines(line, _DECLARATION) if text.endswith(":") else []
    return _RULES.create_diagnostic(fields, [text, *details], details)
