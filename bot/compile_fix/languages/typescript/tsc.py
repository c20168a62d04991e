"""Parses the messages of tsc."""

import re

from compile_fix.languages.message_rules import ANNOTATION_PREFIX, POSITION, MessageRules
from compile_fix.languages.typescript.task_output import TaskOutput
from compile_fix.records import Diagnostic, DiagnosticKind, Note

TRIGGERS = (": error", r": (?<=TS\d{4}: )", r": (?<=TS\d{5}: )")

FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:|\"'][^:|\"]{0,400}?\.(?:[cm]?[jt]sx?|vue|svelte|astro|json|html))"
_TSC = re.compile(
    rf"{ANNOTATION_PREFIX}(?:{FILE}[(:]{POSITION}(?:\): | - ))?error (?P<code>TS\d{{4,5}}): (?P<message>.+)"
)
_RELATED_LOCATION = re.compile(rf"  {FILE}:{POSITION}(?: - (?P<message>.+))?$")
_EXCERPT = re.compile(r" *\d+ .*|[ ~]*$| *\.\.\. *$")
RULES = MessageRules(
    kinds={
        r"^TS(?:2307|2792|283[45]|2882) "
        r"|(?:failed to|can't|could not) resolve|^Cannot find module": DiagnosticKind.UNRESOLVED_IMPORT,
        r"^TS(?:2688|7016) |need to install type definitions": DiagnosticKind.MISSING_DEPENDENCY,
        r"^TS(?:1192|230[45]|2339|2353|2503|255[12]|2561|261[34]|266[23]|2686|2694|2724|18004) "
        r"|is not exported by|no matching export|doesn't exist in target"
        # Before 16.3, Next.js prints tsc's messages without their codes.
        r"|^Cannot find name|has no exported member|^Property \S+ does not exist": DiagnosticKind.UNRESOLVED_NAME,
        r"^TS(?:2366|7030) |(?:parameter of|expected|to) type 'never'": DiagnosticKind.NON_EXHAUSTIVE,
        r"^TS(?:2314|2416|2420|2515|255[458]|2654|2769|411[34]) ": DiagnosticKind.SIGNATURE_MISMATCH,
        r"^TS(?:2322|234[459]|2352|236[2357]|237[59]|253[12]|2559|2739|274[01]|2820|7053|1804[678]) "
        r"|^(?:Argument of )?type .* is not assignable": DiagnosticKind.TYPE_MISMATCH,
        r"^TS(?:2540|2588|4104) ": DiagnosticKind.MUTABILITY,
        r"^TS(?:2341|2445|2459|267[34]) ": DiagnosticKind.INACCESSIBLE,
        r"^TS(?:1117|2300|2323|2393|2440|2451) ": DiagnosticKind.DUPLICATE_DEFINITION,
        r"^TS(?:2578|613[38]|619[268]) ": DiagnosticKind.UNUSED,
        r"^TS(?:2774|2869|287[23]|7027) ": DiagnosticKind.NO_EFFECT,
        r"^TS(?:2550|2583|2802) ": DiagnosticKind.LANGUAGE_LEVEL,
        r"^TS510[1278] ": DiagnosticKind.OBSOLETE_FEATURE,
        r"^TS6053 ": DiagnosticKind.MISSING_FILE,
        r"^TS(?:5\d{3}|6059|630[5-7]|18003) ": DiagnosticKind.BUILD_CONFIG,
        r"^TS(?:100\d|1109|112[78]|116[01]|138[12]|1434|1700[28]) |^PARSE_ERROR|^Unexpected |^Expected [\"'`]": (
            DiagnosticKind.SYNTAX
        ),
        r"^TS(?:70(?:0[56]|19|3[14])|1205|1484) ": DiagnosticKind.LINT,
    },
    symbol_patterns=(
        r"^Export (\w+) doesn't",
        r"resolve (?:import )?['\"]([^'\"]+)",
        r"(?:exported member(?: named)?|known properties, (?:and|but)) '([^']+)'",
        r"^(?!Type |Argument |Operator |Module |This |The |Expected |Unexpected |'\W+' expected)"
        r"[^'\"]*['\"]([^'\"]+)['\"]",
    ),
)


def parse_error(output: TaskOutput) -> Diagnostic | None:
    if not (match := _TSC.match(output.text)):
        return None
    lines = output.read_next(r"\s|$|\d+ " if " - error " in output.text else r" +\S")
    notes: list[Note | str] = []
    related = None
    for text in lines:
        if location := _RELATED_LOCATION.match(text):
            related = location
            text = location["message"] or ""
        if text and not _EXCERPT.fullmatch(text):
            fields = related and related.groupdict() | {"file": output.resolve_path(related["file"])}
            notes.append(Note.model_validate(fields | {"message": text.strip()}) if fields else text)
    fields = match.groupdict() | {"file": match["file"] and output.resolve_path(match["file"])}
    return RULES.create_diagnostic(fields, [output.text, *lines], notes)
