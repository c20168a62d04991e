"""Parses the messages of rustc and clippy, in the default and the short format."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from compile_fix.analysis.log import LogLine, normalize_quotes
from compile_fix.languages.message_rules import ANNOTATION_PREFIX, PATH, POSITION, MessageRules, is_in_same_section
from compile_fix.languages.rust import suggestions
from compile_fix.records import Diagnostic, DiagnosticKind, Note

TRIGGERS = (r": (?<=\[E\d{4}\]: )", ": (?<=error: )", r": (?<=warning: )(?<![:-] warning: )")
MAX_BODY_LINES = 200

_FILE = rf"(?P<file>{PATH}\.rs):{POSITION}"
_HEADER = re.compile(
    rf"{ANNOTATION_PREFIX}(?:{_FILE}: )?(?P<severity>error|warning)(?:\[(?P<code>E\d{{4}})\])?: (?P<message>.+)"
)
_LOCATION = re.compile(rf" *(?:-->|╭▸) {_FILE}$")
_BODY_LINE = re.compile(r" +\S|\d+ +[-+~|│]|\.\.\.|(?:note|help): ")
_CARGO_STATUS = re.compile(r" +(?:Compiling|Checking|Building|Finished|Download(?:ing|ed)|Fresh|Documenting) ")
_CHILD = re.compile(r"(?: *= )?(?P<message>(?:note|help): .+)")
_LABEL = re.compile(r" *\|[ |_/-]*\^[-^_ |]*+(?P<label>.+)")
_LINT_NAME = re.compile(
    r"index\.html#(?P<clippy>\w+)|`-[DW] (?!warnings)(?P<flag>[\w:-]+)`"
    r"|`#\[(?:deny|warn|forbid)\((?!warnings)(?P<attribute>[\w:]+)\)\]`"
)
_BOILERPLATE = re.compile(
    r"help: (?:to override|for further information)|note: .*(?:implied by|on by default|lint level)"
)
_RULES = MessageRules(
    kinds={
        "encountered diff marker": DiagnosticKind.MERGE_CONFLICT,
        r"^E0(?:432|463|583)|^E0433.*(?:crate|module)": DiagnosticKind.UNRESOLVED_IMPORT,
        r"^E0599.*trait bounds": DiagnosticKind.TYPE_MISMATCH,
        r"^E0(?:026|40[57]|41[12]|42[25]|433|437|531|559|560|599|609)|^cannot find ": DiagnosticKind.UNRESOLVED_NAME,
        r"^E0(?:046|05[037]|06[013]|023|027|107|18[56]|195)": DiagnosticKind.SIGNATURE_MISMATCH,
        r"^E0(?:271|277|28[23]|308|36[89]|60[04-8]|614|618|631|728)": DiagnosticKind.TYPE_MISMATCH,
        r"^E0(?:106|373|38[124]|499|50[2-9]|515|521|59[467]|621|716)|^lifetime may": DiagnosticKind.MUTABILITY,
        r"^E0(?:364|446|451|603|616|624)": DiagnosticKind.INACCESSIBLE,
        r"^E000[45]": DiagnosticKind.NON_EXHAUSTIVE,
        r"^E0(?:119|124|201|25[245]|428|592)": DiagnosticKind.DUPLICATE_DEFINITION,
        r"^E0(?:554|658|670)|only allowed in Rust 20": DiagnosticKind.LANGUAGE_LEVEL,
        r"^couldn't read ": DiagnosticKind.MISSING_FILE,
        r"that must be used": DiagnosticKind.UNUSED_RESULT,
        r"unused (?:variable|import|macro)|never (?:used|read|constructed)"
        r"|not need to be mutable": DiagnosticKind.UNUSED,
        r"unreachable (?:statement|expression|pattern)|no effect|comparison is useless": DiagnosticKind.NO_EFFECT,
        r"use of deprecated": DiagnosticKind.DEPRECATED,
        r"^expected |^unexpected |delimiter|^E076[2-6]|^unknown start of token": DiagnosticKind.SYNTAX,
    },
    symbol_patterns=(
        r"^(?!expected |mismatched )(?:.*?(?:named|no field|could not find|cannot find \w+|missing:?) )`([^`]+)`",
        r"^(?!expected |mismatched )[^`]*`([^`]+)`",
    ),
)


def parse_error(line: LogLine) -> Diagnostic | None:
    if not (header := _HEADER.match(line.text)):
        return None
    fields = header.groupdict()
    is_warning = fields.pop("severity") == "warning"
    body = [] if header["file"] else list(takewhile(_is_body_line, line.read_next(MAX_BODY_LINES)))
    # A message can span several lines, so its location need not be on the second.
    location = next(filter(None, map(_LOCATION.match, takewhile(lambda text: not _CHILD.match(text), body))), None)
    if not (location or header["file"] or header["code"]):
        return None
    # With `build.warnings = "deny"`, cargo prints warnings unchanged and fails at the end.
    if is_warning and not is_in_same_section(line, "error: warnings are denied", r"\bFinished "):
        return None
    fields |= location.groupdict() if location else {}
    if not header["code"] and (lint_name := _find_lint_name(body)):
        fields |= {"code": lint_name, "kind": DiagnosticKind.LINT}
    error = _RULES.create_diagnostic(fields, [line.text, *body], _parse_notes(body))
    return error.replace(
        message=normalize_quotes(error.message),
        notes=tuple(note.replace(message=normalize_quotes(note.message)) for note in error.notes),
        fixits=suggestions.parse_fixits(error.file, body),
    )


def _is_body_line(text: str) -> bool:
    return bool(_BODY_LINE.match(text)) and not _CARGO_STATUS.match(text)


def _find_lint_name(body: Sequence[str]) -> str:
    """rustc names a lint only at its first occurrence, and clippy at each."""
    if not (match := _LINT_NAME.search("\n".join(body))):
        return ""
    return f"clippy::{match['clippy']}" if match["clippy"] else (match["flag"] or match["attribute"]).replace("-", "_")


def _parse_notes(body: Sequence[str]) -> Iterator[Note | str]:
    """Yield the label of the primary span, then each `note` and `help` with its location or its suggested lines."""
    sections = suggestions.split_sections(body, _CHILD)
    yield from (match["label"] for match in map(_LABEL.match, sections[0]) if match)
    for first_line, *lines in sections[1:]:
        message = first_line.lstrip(" =")
        if _BOILERPLATE.match(message):
            continue
        if lines and (location := _LOCATION.match(lines[0])):
            yield Note.model_validate({**location.groupdict(), "message": message})
        else:
            yield ": ".join(filter(None, [message, suggestions.summarize_lines(lines)]))
