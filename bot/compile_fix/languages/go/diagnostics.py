"""Parses the messages of the Go compiler, `go vet` and golangci-lint."""

import re

from compile_fix.analysis.log import LogLine
from compile_fix.analysis.messages import create_note
from compile_fix.languages.message_rules import ANNOTATION_PREFIX, PATH, MessageRules, read_detail_lines
from compile_fix.records import Diagnostic, DiagnosticKind

# The compiler omits a column above 255. Tests log in that format too, but indented.
TRIGGERS = (r"go:(?<=\.go:)\d+:(?:\d+: | (?:undefined|cannot|declared|not enough|too many|syntax|invalid op))",)

_LOCATION = rf"(?P<file>{PATH}\.go):(?P<line>\d{{1,9}})(?::(?P<column>\d{{1,9}}))?: "
_ERROR = re.compile(
    rf"(?!\s){ANNOTATION_PREFIX}(?:vet(?:\.exe)?: )?{_LOCATION}(?P<message>.+?)(?: \((?P<code>[a-z]+\d?)\))?$"
)
_NOTE = re.compile(rf"\s+{_LOCATION}(?P<message>.+)")
_TYPE_NAMES = r"u?int\d*|string|bool|byte|rune|error|any|type|value|variable|number"  # not linter names
_RULES = MessageRules(
    kinds={
        r"^syntax error: unexpected <<": DiagnosticKind.MERGE_CONFLICT,
        r"requires go1\.": DiagnosticKind.LANGUAGE_LEVEL,
        r"missing go\.sum entry|is replaced but not required": DiagnosticKind.STALE_LOCKFILE,
        r"no required module provides|is not in (?:std|GOROOT)|cannot find (?:package|module)"
        r"|could not import": DiagnosticKind.UNRESOLVED_IMPORT,
        r"no matching files found": DiagnosticKind.MISSING_FILE,
        r"unexported|not exported by|use of internal package": DiagnosticKind.INACCESSIBLE,
        r"undefined|unknown field": DiagnosticKind.UNRESOLVED_NAME,
        r"(?:and|but) not used": DiagnosticKind.UNUSED,
        r"result of .* call not used|is discarded|is not used on all paths": DiagnosticKind.UNUSED_RESULT,
        r"is not used|unreachable code|self-assignment": DiagnosticKind.NO_EFFECT,
        r"redeclared|already declared|no new variables|duplicate ": DiagnosticKind.DUPLICATE_DEFINITION,
        r"(?:not enough|too many) (?:arguments|return values)|assignment mismatch|multiple-value|used as value"
        r"|missing method|wrong type for method": DiagnosticKind.SIGNATURE_MISMATCH,
        r"^cannot (?:use|convert|range|infer)|^invalid (?:operation|argument)|does not (?:satisfy|implement)"
        r"|non-boolean|is not a type|overflows": DiagnosticKind.TYPE_MISMATCH,
        r"^cannot (?:assign to|take address)": DiagnosticKind.MUTABILITY,
        r"^syntax error|^expected |not terminated|^missing ','|invalid character|newline in ": DiagnosticKind.SYNTAX,
        r"format (?:%|string)|formatting directive|lock by value|copies lock|unkeyed fields|struct field tag"
        r"|call (?:needs|has)|redundant newline|should have signature": DiagnosticKind.LINT,
    },
    symbol_patterns=(
        r"(?:(?:provides|providing|cannot find) package|not import|^package) \"?([^\s;\"]+?)[:;\"]?(?: |$)",
        r"^undefined: (?:\w+\.)?(\w+)",
        r"(?:field or method|unknown field|unexported (?:field|method)|missing method|for method|^name) (\w+)",
        r"^declared and not used: (\w+)",
        r'^"([^"]+)" imported',
        r"in call to (?:\S+\.)?(\w+)$",
        r"but (?:\S+\.)?(\w+) returns",
        r"^(?:method \w+\.|label )?(\w+) (?:redeclared|already declared|declared|defined)",
    ),
)


def parse_error(line: LogLine) -> Diagnostic | None:
    if not (match := _ERROR.match(line.text)):
        return None
    details = read_detail_lines(line, r"\s+\S")
    notes = [create_note(note) if (note := _NOTE.match(text)) else text for text in details]
    fields = match.groupdict()
    if match["code"] and re.fullmatch(_TYPE_NAMES, match["code"]):
        fields |= {"message": line.text[match.start("message") :], "code": None}
    elif match["code"] == "typecheck":
        fields["code"] = None
    elif match["code"]:  # golangci-lint, whose details are a source excerpt
        return _RULES.create_diagnostic(fields | {"tool": "other"}, [line.text]).replace(kind=DiagnosticKind.LINT)
    return _RULES.create_diagnostic(fields, [line.text, *details], notes)
