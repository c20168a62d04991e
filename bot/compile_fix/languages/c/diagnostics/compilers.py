"""Parses the messages of GCC, Clang and MSVC."""

import codecs
import re
from itertools import chain, dropwhile, pairwise, takewhile

from compile_fix.analysis import messages
from compile_fix.analysis.log import LogLine, normalize_quotes
from compile_fix.analysis.messages import COLON, ERROR, FILE, LOCATION, create_note, find_symbol
from compile_fix.languages.c.diagnostics.kinds import classify_error
from compile_fix.records import Diagnostic, DiagnosticKind, FixIt

TRIGGERS = (f": (?:{ERROR})", ": fatal")

_DRIVER = re.compile(
    r"\s*+(?:[^\s:]{0,200}?(?:cc|\+\+|clang|clang-cl|cc1|cc1plus|lto1)(?:-?[\d.]+)?(?:-posix|-win32)?"
    r"(?:\.exe)?|<command.line>)"
    rf": (?:{ERROR}){COLON}(?!linker command failed)(?P<message>.+)"
)
_INSTANTIATION = re.compile(rf"{LOCATION}  (?P<message>\S.*)")
_INCLUSION = re.compile(rf"\s*+(?:In file included from|from|In Datei, eingebunden von|von) {FILE}:\d+(?::\d+)?[:,]$")
_SCOPE = re.compile(rf"\s*+(?:{FILE}: (?:In|At) .*[:,]|In .*,|inlined from .*)$")
_EXCERPT = re.compile(r"\s*+(?:\d+|\+\+\+)? *\|(?:[ +]|$)|\s*+\.{3,}$|[\s~]*+\^[\s~^]*+$")
_STRING = r'"((?:[^"\\]|\\[\\"tn0-3])*+)"'
_FIXIT = re.compile(rf"\s*+fix-it:{_STRING}:\{{(\d+):(\d+)-(\d+):(\d+)\}}:{_STRING}$")
_WARNING_OPTION = re.compile(r" \[-(?:Werror[=,](?:-W)?|W|f)([\w+#-]+)=?\d?\]$")
_MSBUILD_PROJECT = re.compile(r" \[[^\[\]]+\.vcxproj\]$")

_SOURCE_PATH = re.compile(r"\.(?:c|cc|cp|cpp|cxx|c\+\+|cu|mm?|s)$", re.IGNORECASE)
_C_FAMILY_PATH = re.compile(
    rf"{_SOURCE_PATH.pattern}|\.(?:h|h[hpx+]+|[it]pp|tcc|in[cl]|def|[ly]+)$|^[^.]*$|/\w+$", re.IGNORECASE
)
_SYMBOL_PATTERNS = (
    r"^([^\s':][^':]*): (?:No such file or directory|Datei oder Verzeichnis nicht gefunden|Aucun fichier)",
    r"(?:member|type|template|field) named '([^']+)'",
    r"(?:argument \d+ of|arguments to function|for call to) '([^']+)'",
    r"^(?:aggregate|variable|field) '[^']*' has incomplete type '([^']+)'",
    r"^(?:aggregate|variable) '([^']+) \w+' has (?:initializer but )?incomplete type",
    messages.QUOTED_SYMBOL,
)


def parse_error(line: LogLine) -> Diagnostic | None:
    if match := messages.MESSAGE_PATTERN.match(line.text):
        return None if match["warning"] else _parse_located_message(match, line)
    if not (match := _DRIVER.match(line.text)):
        return None
    error = _create_diagnostic(match["message"], line.text)
    is_missing_input = error.kind is DiagnosticKind.UNRESOLVED_IMPORT
    return error.replace(kind=DiagnosticKind.MISSING_FILE) if is_missing_input else error


def parse_warning(line: LogLine) -> Diagnostic | None:
    match = messages.MESSAGE_PATTERN.match(line.text)
    return _parse_located_message(match, line) if match and match["warning"] else None


def _parse_located_message(match: re.Match[str], line: LogLine) -> Diagnostic | None:
    """Return None if neither the file's suffix nor the format shows that a C compiler printed `line`."""
    leading = _read_leading_context(line)
    instantiations = list(filter(None, map(_INSTANTIATION.match, leading)))
    origins = [match, *filter(None, map(_INCLUSION.match, leading)), *instantiations]
    translation_unit = next(filter(_SOURCE_PATH.search, (origin["file"] for origin in origins)), "")
    is_c_family = _C_FAMILY_PATH.search(match["file"])
    if not (is_c_family or translation_unit or _WARNING_OPTION.search(line.text) or _MSBUILD_PROJECT.search(line.text)):
        return None
    trailing = _read_trailing_context(line)
    text = "\n".join([*leading, line.text, *(text for text in trailing if not _FIXIT.match(text))])
    return _create_diagnostic(match["message"], text).replace(
        tool="compiler" if is_c_family else "other",
        code=match["code"] or "",
        file=match["file"],
        line=int(match["line"]),
        column=int(match["column"] or 0),
        translation_unit=translation_unit,
        notes=tuple(map(create_note, [*filter(None, map(messages.NOTE_PATTERN.match, trailing)), *instantiations])),
        fixits=tuple(map(_create_fixit, filter(None, map(_FIXIT.match, trailing)))),
    )


def _create_diagnostic(raw_message: str, text: str) -> Diagnostic:
    message, warning_option = _MSBUILD_PROJECT.sub("", normalize_quotes(raw_message)), ""
    if match := _WARNING_OPTION.search(message):
        message, warning_option = message[: match.start()], match[1]
    return Diagnostic(
        tool="compiler",
        kind=classify_error(message, warning_option),
        message=message,
        warning_option=warning_option,
        symbol=find_symbol(message, _SYMBOL_PATTERNS),
        text=text,
    )


def _is_context_line(text: str) -> bool:
    return bool(_INCLUSION.match(text) or _SCOPE.match(text) or _INSTANTIATION.match(text))


def _read_leading_context(line: LogLine) -> list[str]:
    """Return the include chain, scope and instantiations above `line`. Earlier excerpts belong to another message."""
    lines = list(takewhile(lambda text: _is_context_line(text) or _EXCERPT.match(text), line.read_previous(120)))
    return list(dropwhile(_EXCERPT.match, reversed(lines)))


def _read_trailing_context(line: LogLine) -> list[str]:
    """Return the excerpts, notes and fix-its below `line`. Context lines are included only if a note follows them."""
    lines: list[str] = []
    pending: list[str] = []
    for text, next_text in pairwise(chain(line.read_next(200), [""])):
        if messages.NOTE_PATTERN.match(text):
            lines += [*pending, text]
            pending = []
        elif _is_context_line(text):
            pending.append(text)
        elif _EXCERPT.match(text) or _FIXIT.match(text) or _is_unnumbered_excerpt(text, next_text):
            (pending or lines).append(text)
        else:
            break
    return lines


def _is_unnumbered_excerpt(text: str, next_text: str) -> bool:
    """Older compilers print source lines without line numbers, followed by a caret or a fix-it."""
    has_marker = _FIXIT.match(next_text) or ("|" not in next_text and _EXCERPT.match(next_text))
    return bool(has_marker) and not messages.MESSAGE_PATTERN.match(text)


def _create_fixit(match: re.Match[str]) -> FixIt:
    line, column, end_line, end_column = map(int, match.group(2, 3, 4, 5))
    file, text = (codecs.escape_decode(part)[0].decode(errors="replace") for part in match.group(1, 6))
    return FixIt(file=file, line=line, column=column, end_line=end_line, end_column=end_column, text=text)
