"""Parses the messages of the C# compiler and its analyzers, as MSBuild prints them."""

import re

from compile_fix.analysis.log import LogLine
from compile_fix.languages.message_rules import ANNOTATION_PREFIX, PATH, POSITION, MessageRules
from compile_fix.records import Diagnostic, DiagnosticKind

TRIGGERS = (": error",)

# `dotnet format` reports in the same format, with codes that have no digits.
_ERROR = re.compile(
    rf"{ANNOTATION_PREFIX}(?:(?P<file>{PATH}\.(?:cs|razor|cshtml))\({POSITION}(?:,\d+,\d+)?\)|CSC ): "
    r"error (?P<code>[A-Za-z]+\d+): (?P<message>.+?)(?: \(https://\S+\))?(?: \[[^\[\]]+proj(?:::[^\[\]]+)?\])?$"
)
_RULES = MessageRules(
    kinds={
        r"^CS0234 ": DiagnosticKind.UNRESOLVED_IMPORT,
        r"^CS(?:0103|0117|0246|0426|1061|1739) ": DiagnosticKind.UNRESOLVED_NAME,
        r"^CS(?:0006|0012|1069) ": DiagnosticKind.MISSING_DEPENDENCY,
        r"^CS2001 ": DiagnosticKind.MISSING_FILE,
        r"^CS(?:0115|0305|053[45]|0738|1501|1593|1729|7036|9035) ": DiagnosticKind.SIGNATURE_MISMATCH,
        r"^CS(?:0019|0023|0029|0030|0266|0311|0411|1503|1929|403[23]) ": DiagnosticKind.TYPE_MISMATCH,
        r"^CS86(?:0[0-4]|1[89]|2[059]) ": DiagnosticKind.TYPE_MISMATCH,  # nullability
        r"^CS(?:0191|0198|0200|8852) ": DiagnosticKind.MUTABILITY,
        r"^CS(?:005[0-3]|0122|027[12]) ": DiagnosticKind.INACCESSIBLE,
        r"^CS(?:8509|8524) ": DiagnosticKind.NON_EXHAUSTIVE,
        r"^CS(?:010[12]|0111|0128|0579) ": DiagnosticKind.DUPLICATE_DEFINITION,
        r"^(?:CS(?:0067|016[89]|0219|0414|8019|8321|9113)|IDE00(?:05|5[12]|60)) ": DiagnosticKind.UNUSED,
        r"^(?:CS4014|CA1806) ": DiagnosticKind.UNUSED_RESULT,
        r"^CS(?:0162|0472|171[78]) ": DiagnosticKind.NO_EFFECT,
        r"^(?:CS061[289]|SYSLIB0\d+) ": DiagnosticKind.DEPRECATED,
        r"is not available in C#|in Preview": DiagnosticKind.LANGUAGE_LEVEL,
        r"^CS(?:100[1-3]|1010|102[26]|151[349]|1525) ": DiagnosticKind.SYNTAX,
        r"^(?!CS)|^CS(?:0108|0114|0649|1591|1998) ": DiagnosticKind.LINT,
    },
    symbol_patterns=(
        r"(?:definition for|parameter named|for method|interface member|abstract member) '(?:[\w<>, ]+\.)*(\w+)",
        r"required parameter '\w+' of '(?:[\w<>, ]+\.)*(\w+)",
        r"^(?!Cannot |Argument |Operator |Syntax |Invalid |Feature )[^']*'(?:[\w<>, ]+\.)*(\w+)",
    ),
)


def parse_error(line: LogLine) -> Diagnostic | None:
    match = _ERROR.match(line.text)
    return match and _RULES.create_diagnostic(match.groupdict(), [line.text])
