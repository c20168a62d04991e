"""Formats diagnostics as text. The output never depends on `kind`, which stored diagnostics may lack."""

from collections.abc import Sequence
from itertools import groupby

from compile_fix.analysis.grouping import group_by_key
from compile_fix.diagnostics.fingerprint import INSTANTIATION_NOTE_SUFFIXES
from compile_fix.diagnostics.paths import is_external_path
from compile_fix.records import Diagnostic, SourceLocation
from compile_fix.registry import BUILD_SYSTEMS, LANGUAGES

MAX_MESSAGE_CHARACTERS = 400
MAX_NOTES = 3
MAX_OTHER_LOCATIONS = 12

_TOOLS_WITH_OUTPUT = {tool for system in BUILD_SYSTEMS for tool in system.tools_with_output}
_BOILERPLATE_PREFIXES = tuple(prefix for language in LANGUAGES for prefix in language.boilerplate_note_prefixes)


def format_headline(diagnostic: Diagnostic) -> str:
    """Locate an error in a system header or a library at the project's line that led to it, if a note has one."""
    notes = [note for note in diagnostic.notes if note.line and not is_external_path(note.file)]
    notes.sort(key=lambda note: not note.message.endswith(INSTANTIATION_NOTE_SUFFIXES))
    return _format_error(diagnostic, notes[0] if notes and is_external_path(diagnostic.file) else diagnostic)


def _format_error(diagnostic: Diagnostic, source_location: SourceLocation) -> str:
    location = _format_location(source_location) or diagnostic.translation_unit or diagnostic.tool
    label = next(filter(None, (language.format_diagnostic_label(diagnostic) for language in LANGUAGES)), "")
    return f"{location}: {_truncate_message(diagnostic.message)}{label and f' [{label}]'}"


def format_diagnostics(diagnostics: Sequence[Diagnostic], limit: int) -> str:
    """Return at most `limit` characters. Details are added only after every distinct message has its headline."""
    groups = group_by_key(diagnostics, lambda diagnostic: diagnostic.message)
    entries = [_format_group(group) for group in groups.values()]
    remaining_characters = limit - len("\n".join(entries))
    if remaining_characters < 0:
        return _truncate_entries(entries, limit)
    for index, group in enumerate(groups.values()):
        details = "".join(f"\n  {line}" for line in _list_detail_lines(group[0]))
        if len(details) <= remaining_characters:
            entries[index] += details
            remaining_characters -= len(details)
    return "\n".join(entries)


def _truncate_entries(entries: list[str], limit: int) -> str:
    text = entries[0]
    for shown_count, entry in enumerate(entries[1:], start=1):
        suffix = f"\n... and {len(entries) - shown_count} more"
        if len(text) + 1 + len(entry) + len(suffix) > limit:
            return (text + suffix)[:limit]
        text += f"\n{entry}"
    return text[:limit]


def _format_group(group: list[Diagnostic]) -> str:
    first, *others = group
    locations = list(filter(None, dict.fromkeys(_format_location(other) or other.translation_unit for other in others)))
    if not locations:
        return _format_error(first, first)
    suffix = f" and {len(locations) - MAX_OTHER_LOCATIONS} more" if len(locations) > MAX_OTHER_LOCATIONS else ""
    by_file = groupby(locations[:MAX_OTHER_LOCATIONS], lambda location: location[: location.rfind(":") + 1])
    texts = (prefix + ",".join(location.removeprefix(prefix) for location in group) for prefix, group in by_file)
    return f"{_format_error(first, first)}\n  also at {', '.join(texts)}{suffix}"


def _list_detail_lines(diagnostic: Diagnostic) -> list[str]:
    """Return a failed command's output, or else the notes, with those inside the project first."""
    if diagnostic.tool in _TOOLS_WITH_OUTPUT and "\n" in diagnostic.text:
        return [_truncate_message(line) for line in diagnostic.text.splitlines() if line]
    notes = [note for note in diagnostic.notes if not note.message.startswith(_BOILERPLATE_PREFIXES)]
    notes.sort(key=lambda note: note.file.startswith("/"))
    lines = (
        f"{_format_location(note)}: {_truncate_message(note.message)}".removeprefix(f"{_format_location(diagnostic)}: ")
        for note in notes
    )
    return list(dict.fromkeys(lines))[:MAX_NOTES]


def _format_location(location: SourceLocation) -> str:
    return f"{location.file}:{location.line}" if location.line else location.file


def _truncate_message(text: str) -> str:
    return text if len(text) <= MAX_MESSAGE_CHARACTERS else f"{text[: MAX_MESSAGE_CHARACTERS - 3]}..."
