"""Parses the errors of Vite (with Rolldown, Rollup or esbuild) and of Next.js (with Turbopack or webpack)."""

import re

from compile_fix.languages.message_rules import ANNOTATION_PREFIX, POSITION
from compile_fix.languages.typescript.task_output import TaskOutput
from compile_fix.languages.typescript.tsc import FILE, RULES
from compile_fix.records import Diagnostic

TRIGGERS = (
    *(": (?<=[Ee]rror: )", ": (?<=Module not found: )", ": ERROR: ", r": (?<=\[vite\]: )"),
    *(r': "(?<=\): ")', r"╭─\["),
)

_ONE_LINE_ERRORS = tuple(
    re.compile(rf"{ANNOTATION_PREFIX}{pattern}")
    for pattern in (
        rf"{FILE}:{POSITION}: ERROR: (?P<message>.+)",
        rf'(?:RollupError: )?{FILE} \({POSITION}\): (?P<message>".+ is not exported by .+)',
        rf'(?:\w+: )?\[vite\]: (?P<message>Roll(?:up|down) failed to resolve import "[^"]+") from "{FILE}"',
    )
)
_ROLLDOWN_LOCATION = re.compile(rf" *╭─\[ ?{FILE}(?:\?\S*)?:{POSITION} ?\]")
_ROLLDOWN_HEADER = re.compile(r" *\[(?:(?P<code>[A-Z_]+)|[\w:-]+)\] (?:Error: )?(?!Warning: )(?P<message>.+)")
_NEXT_LOCATION = re.compile(rf"(?=\.\.?/){FILE}(?::{POSITION})?$")
_NEXT_MESSAGE = re.compile(r"(?:Error: +|Type error: |(?=Module not found: ))(?:[x\xd7] )?(?P<message>.+)")


def parse_error(output: TaskOutput) -> Diagnostic | None:
    if match := next(filter(None, (pattern.match(output.text) for pattern in _ONE_LINE_ERRORS)), None):
        return _create_diagnostic(output, match.groupdict(), [output.text])
    location, match = _ROLLDOWN_LOCATION.match(output.text), _NEXT_MESSAGE.match(output.text)
    previous = next(output.read_previous(), "") if location or match else ""  # this can search many lines
    if location and (header := _ROLLDOWN_HEADER.match(previous)):
        # Warnings have the same format, but precede the report of the failure.
        if any("Build failed" in text for text in output.read_previous()):
            lines = [previous, output.text, *output.read_next(r"[ \d]*│")]
            return _create_diagnostic(output, location.groupdict() | header.groupdict(), lines)
    elif match and (location := _NEXT_LOCATION.match(previous)):
        excerpt = output.read_next(r"[> \d]*\||  \S|$")
        return _create_diagnostic(output, location.groupdict() | match.groupdict(), [previous, output.text, *excerpt])
    return None


def _create_diagnostic(output: TaskOutput, fields: dict[str, str], lines: list[str]) -> Diagnostic:
    return RULES.create_diagnostic(fields | {"file": output.resolve_path(fields["file"])}, lines)
