"""Extracts the diagnostics from a log with the registered parsers."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from compile_fix.analysis.log import Log, LogLine, compile_triggers, scan_blocks, split_blocks
from compile_fix.diagnostics.fingerprint import compute_fingerprint
from compile_fix.diagnostics.paths import PathLookup, PathResolver
from compile_fix.protocols import Plugin
from compile_fix.records import Diagnostic, DiagnosticKind
from compile_fix.registry import BUILD_SYSTEMS, LANGUAGES, PLUGINS

MAX_MESSAGES = 5000

_WARNING_TRIGGER = ": warning"
_TRIGGERS = [trigger for plugin in PLUGINS for trigger in plugin.log_triggers]
_PROBE_PATH_PATTERN = re.compile("|".join(path for system in BUILD_SYSTEMS for path in system.probe_path_patterns))


class _Category(Enum):
    ERROR = auto()
    NONFATAL = auto()
    FAILED_COMMAND = auto()
    FALLBACK = auto()


class _Parser(NamedTuple):
    parse_line: Callable[[LogLine], Diagnostic | None]
    category: _Category
    trigger: re.Pattern[str]
    line_count: int = 1


_METHOD_BY_CATEGORY = {
    _Category.ERROR: "parse_diagnostic",
    _Category.NONFATAL: "parse_nonfatal_diagnostic",
    _Category.FALLBACK: "parse_fallback_diagnostic",
}
_PARSERS = [
    _Parser(
        getattr(plugin, method),
        category,
        re.compile("|".join(plugin.log_triggers)),
        plugin.diagnostic_line_count if category is _Category.ERROR else 1,
    )
    for category, method in _METHOD_BY_CATEGORY.items()
    for plugin in PLUGINS
    if plugin.log_triggers and getattr(type(plugin), method) is not getattr(Plugin, method)
]
_WARNING_PARSERS = [
    _Parser(language.parse_warning, _Category.ERROR, re.compile(_WARNING_TRIGGER)) for language in LANGUAGES
]


def parse_log(
    log: Log, *, root: str = "", directory: str = "", locate: PathLookup | None = None, warnings: bool = False
) -> tuple[Diagnostic, ...]:
    """Return the distinct errors of `log` in order. A failed command is returned only if there is no other error.

    `root` is the absolute source directory, and `directory` is the command's working directory. `locate` returns the
    source file for a path, or None to keep the path.
    """
    return parse_blocks(split_blocks(log), PathResolver(root, directory, locate), warnings=warnings)


def parse_blocks(blocks: Iterable[str], resolver: PathResolver, *, warnings: bool = False) -> tuple[Diagnostic, ...]:
    groups: dict[_Category, dict[tuple[object, ...], Diagnostic]] = {category: {} for category in _Category}
    unit_by_file: dict[str, str] = {}
    for category, diagnostic in _parse_messages(blocks, resolver, warnings):
        if diagnostic.tool == "compiler":  # the translation unit is printed only for an included file's first error
            unit_by_file[diagnostic.file] = diagnostic.translation_unit or unit_by_file.get(diagnostic.file, "")
            diagnostic = diagnostic.replace(translation_unit=unit_by_file[diagnostic.file])
        diagnostic = diagnostic.replace(fingerprint=compute_fingerprint(diagnostic))
        groups[category].setdefault(_get_duplicate_key(diagnostic), diagnostic)
    errors, nonfatal_errors, failed_commands, fallbacks = (list(group.values()) for group in groups.values())
    if any(error.tool in ("compiler", "linker") for error in errors):
        errors = [error for error in errors if not any(system.is_follow_up_error(error) for system in BUILD_SYSTEMS)]
    symbols = {error.symbol for error in errors}
    errors += {error.symbol: error for error in nonfatal_errors if error.symbol not in symbols}.values()
    return tuple(errors or failed_commands[:1] or fallbacks[:1])


def _parse_messages(
    blocks: Iterable[str], resolver: PathResolver, warnings: bool
) -> Iterator[tuple[_Category, Diagnostic]]:
    triggers, parsers = _TRIGGERS + [_WARNING_TRIGGER] * warnings, _PARSERS + _WARNING_PARSERS * warnings
    line_counts: dict[str, int] = {}  # by the first line of a message
    parsed_keys: set[tuple[str, ...]] = set()

    def get_message_key(line: LogLine, text: str) -> tuple[str, ...]:
        return resolver.current_directory, text, *line.read_next(line_counts[text] - 1)

    for line in scan_blocks(blocks, compile_triggers(triggers)):
        text = line.text
        is_repeated = text in line_counts and get_message_key(line, text) in parsed_keys
        if is_repeated or resolver.apply_directory_change(text):
            continue
        for parser in parsers:
            if parser.trigger.search(text) and (diagnostic := parser.parse_line(line)):
                if not _is_probe_error(diagnostic):
                    line_counts[text] = parser.line_count
                    parsed_keys.add(get_message_key(line, text))
                    if parser.category is _Category.FALLBACK:
                        parsers = [other for other in parsers if other.category is not _Category.FALLBACK]
                    is_failed_command = diagnostic.kind is DiagnosticKind.COMMAND_FAILED
                    category = _Category.FAILED_COMMAND if is_failed_command else parser.category
                    yield category, resolver.resolve_paths(diagnostic)
                break
        if len(parsed_keys) >= MAX_MESSAGES:
            return


def _is_probe_error(diagnostic: Diagnostic) -> bool:
    return diagnostic.tool in ("compiler", "other") and bool(_PROBE_PATH_PATTERN.search(diagnostic.file))


def _get_duplicate_key(diagnostic: Diagnostic) -> tuple[object, ...]:
    if diagnostic.tool == "linker":
        return diagnostic.fingerprint, diagnostic.translation_unit
    return diagnostic.fingerprint, diagnostic.file, diagnostic.line, diagnostic.column
