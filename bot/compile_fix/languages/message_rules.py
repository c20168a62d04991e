"""Builds a `Diagnostic` from a compiler's message and its language's tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from compile_fix.analysis.log import LogLine
from compile_fix.analysis.messages import classify_message, find_symbol, join_lines
from compile_fix.records import Diagnostic, DiagnosticKind, Note

MAX_DETAIL_LINES = 40
ANNOTATION_PREFIX = r"\s*+(?:Error: |Warning: )?"  # GitHub's log viewer adds it to the lines that a matcher annotates
PATH = r"(?:[A-Za-z]:)?[^\s:|\"'][^:|\"]{0,400}?"
POSITION = r"(?P<line>\d{1,9})[:,] ?(?P<column>\d{1,9})"


@dataclass(frozen=True)
class MessageRules:
    kinds: Mapping[str, DiagnosticKind]  # by regular expression, searched in `f"{code} {message}"`; the first decides
    symbol_patterns: Sequence[str]  # group 1 of the first match in the message is the symbol

    def create_diagnostic(
        self, fields: Mapping[str, str | None], lines: Sequence[str], notes: Iterable[Note | str] = ()
    ) -> Diagnostic:
        """`fields` are `Diagnostic` fields as text. A string in `notes` gets the diagnostic's own location."""
        given_fields = {name: value for name, value in fields.items() if value}
        error = Diagnostic.model_validate({"tool": "compiler", "text": join_lines(*lines), **given_fields})
        kind = classify_message(f"{error.code} {error.message}".strip(), self.kinds)
        own_note = Note(file=error.file, line=error.line, column=error.column, message="")
        return error.replace(
            kind=DiagnosticKind.MERGE_CONFLICT if "<<<<<<< " in error.text else kind or error.kind,
            symbol=find_symbol(error.message, self.symbol_patterns),
            notes=tuple(own_note.replace(message=note.strip()) if isinstance(note, str) else note for note in notes),
        )


def read_detail_lines(line: LogLine, pattern: str) -> list[str]:
    """Return the consecutive lines after `line` that start with a match of `pattern`."""
    return list(takewhile(re.compile(pattern).match, line.read_next(MAX_DETAIL_LINES)))


def is_in_same_section(line: LogLine, marker: str, boundary_pattern: str) -> bool:
    """Return whether `marker` occurs near `line` with no match of `boundary_pattern` between them."""
    radius = 1 << 16
    before = line.window.rfind(marker, max(0, line.start - radius), line.start)
    after = line.window.find(marker, line.end, line.end + radius)
    spans = [span for span in ((before, line.start), (line.end, after)) if min(span) >= 0]
    return any(not re.compile(boundary_pattern).search(line.window, *span) for span in spans)
