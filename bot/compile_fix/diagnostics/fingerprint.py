"""Compares errors and failed builds. Fingerprints and failure keys are persisted, so their values must not change."""

import hashlib
import posixpath
import re
from collections.abc import Sequence

from compile_fix.analysis.identifiers import get_unqualified_name
from compile_fix.records import Diagnostic, DiagnosticKind, SourceLocation
from compile_fix.registry import LANGUAGES

# Suggestions, directories, line numbers, temporary file names and addresses.
VOLATILE_TEXT_PATTERN = re.compile(
    r"; did you mean .*|(?<![^\s'\"(])[^\s'\"(]*[/\\]|:\d+|\bcc\w{6}(?=\.)|\b0x[0-9a-f]+"
)
_KINDS_KEYED_BY_SYMBOL = {
    *(DiagnosticKind.UNRESOLVED_NAME, DiagnosticKind.UNRESOLVED_IMPORT),
    *(DiagnosticKind.INCOMPLETE_TYPE, DiagnosticKind.MISSING_FILE),
}
INSTANTIATION_NOTE_SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.instantiation_note_suffixes)


def compute_fingerprint(diagnostic: Diagnostic) -> str:
    """Return a hash of `diagnostic` that is independent of directories and line numbers."""
    file_name = "" if diagnostic.tool == "linker" else _get_file_name(diagnostic)
    return _compute_digest(diagnostic.tool, file_name, VOLATILE_TEXT_PATTERN.sub("", diagnostic.message))


def is_same_failure(expected: Sequence[Diagnostic], actual: Sequence[Diagnostic]) -> bool:
    """Return whether an error of `expected` occurs in `actual`, possibly from another compiler or locale."""
    keys = {key for diagnostic in actual for key in _list_match_keys(diagnostic, line_tolerance=1)}
    return any(key in keys for diagnostic in expected for key in _list_match_keys(diagnostic, line_tolerance=0))


def compute_failure_key(diagnostics: Sequence[Diagnostic]) -> str:
    """Return a short identifier for a failure. Error recovery varies by compiler, so only first errors count."""
    first_errors = {
        error.symbol if error.tool == "linker" else _get_file_name(error): error for error in reversed(diagnostics)
    }
    if not first_errors:
        return ""
    error = first_errors[min(first_errors)]
    name = get_unqualified_name(error.symbol)
    if error.tool == "linker":
        return _compute_digest(name or error.fingerprint)
    if error.tool != "compiler":
        return error.fingerprint
    return _compute_digest(_get_file_name(error), name if error.kind in _KINDS_KEYED_BY_SYMBOL else str(error.line))


def _list_match_keys(diagnostic: Diagnostic, line_tolerance: int) -> list[tuple[object, ...]]:
    """`line_tolerance` allows for compilers that report one mistake on adjacent lines."""
    keys: list[tuple[object, ...]] = [(diagnostic.fingerprint,)] if diagnostic.fingerprint else []
    file_name = _get_file_name(diagnostic)
    if diagnostic.symbol:
        keys.append((file_name if diagnostic.tool == "compiler" else "", get_unqualified_name(diagnostic.symbol)))
    if diagnostic.line and diagnostic.tool != "linker":
        keys += [(file_name, diagnostic.line + offset) for offset in range(-line_tolerance, line_tolerance + 1)]
    if diagnostic.tool == "compiler":  # an error in generic code is located in a library, which varies by toolchain
        notes = (note for note in diagnostic.notes if note.message.endswith(INSTANTIATION_NOTE_SUFFIXES))
        keys += [(_get_file_name(note), note.line) for note in notes]
    return keys


def _get_file_name(location: SourceLocation) -> str:
    return posixpath.basename(location.file)


def _compute_digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]
