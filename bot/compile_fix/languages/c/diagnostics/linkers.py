"""Parses the messages of GNU ld, gold, lld, mold and the linkers of Apple and Microsoft.

Undefined and duplicate symbols are reworded as GNU ld reports them, so that their fingerprints match across linkers.
"""

import re
from itertools import takewhile

from compile_fix.analysis.log import LogLine, normalize_quotes
from compile_fix.analysis.messages import join_lines, match_diagnostic
from compile_fix.records import Diagnostic, DiagnosticKind, Note

TRIGGERS = (
    *(": undefined reference", ": multiple definition", ": cannot find", ": cannot open", ": library "),
    *(": relocation ", ": [Nn]icht definierter Verweis", ": undefinierter Verweis", ": Mehrfachdefinition"),
    *('", referenced from:', "duplicate symbol "),
)

_FAILED_COMMAND = r"\S+: error: (?P<message>ld returned \d+ exit status|linker command failed.*)"
_PROGRAM = r"\s*+(?:[A-Z]:)?[^\s:]{0,300}?\b(?:ld|lld|mold|lld-link)(?:\.\w+)*: "
_UNDEFINED = re.compile(
    r"(?:undefined reference to(?: symbol)?|(?:[Nn]icht |un)definierter Verweis auf) '(?P<symbol>[^'@]+)[^']*'"
)
_MULTIPLE = re.compile(r"(?:multiple definition of|Mehrfachdefinition von) '(?P<symbol>[^']+)'(?:; (?P<first>.*))?")
_LISTED = re.compile(rf"{_PROGRAM}error: (?:undefined (?:hidden )?|(?P<duplicate>duplicate ))symbol: (?P<symbol>.+)")
_APPLE = re.compile(r'\s+"_?(?P<symbol>[^"]+)", referenced from:')
_APPLE_DUPLICATE = re.compile(r"\s*duplicate symbol '?_?(?P<symbol>.+?)'? in:$")
_IMPORT_PREFIX = re.compile(r"^(?:_?_imp__?|__declspec\(dllimport\) )")
_MICROSOFT = re.compile(
    r"\s*+(?P<object>.{1,400}?) : (?:fatal )?error (?P<code>LNK\d+): "
    r'(?P<message>unresolved external symbol (?:"(?P<decorated>[^"]+)"|(?:__imp_)?_?(?P<symbol>\w+))?.*|.+)'
)
_LIBRARY = re.compile(
    r"(?:cannot find|unable to find library|library not found for) -l(:?[^\s:]+)|library '(.+)' not f"
)
_FILE = re.compile(r"cannot (?:find|open) (?!output|linker)([^:]+)")
_OTHER = re.compile(rf"{_PROGRAM}(?:error: |(?=cannot |library |.*(?<!warning): relocation ))(?P<message>.+)")

_PROGRAM_PREFIX = re.compile(_PROGRAM)
_FUNCTION = re.compile(r"(?P<object>[^:]+): [iI]n (?:function|Funktion) ")
_OBJECT = re.compile(r"[^\s:()]+\.(?:o|obj|lo|so)\b|[^\s:()]+\.a(?=\()")
_POSITION = re.compile(r"(?:^|[:(])(?P<file>[^:()]+\.\w+):(?P<line>\d{1,9})\b")
_SECTION = re.compile(r"(?:^|:)(?P<file>[^:()]+\.(?:c|cc|cpp|cxx|C)):(?:\(|function)")


def parse_error(line: LogLine) -> Diagnostic | None:
    text = line.text
    normalized = normalize_quotes(text)
    if failure := match_diagnostic(line, "linker", [_FAILED_COMMAND], DiagnosticKind.COMMAND_FAILED):
        return failure.replace(text=join_lines(*reversed(list(line.read_previous(8))), text))
    if match := _UNDEFINED.search(normalized) or _MULTIPLE.search(normalized):
        site = _remove_program_prefix(normalized[: match.start()])
        object_file = _find_object_file(site) or _find_enclosing_object_file(line)
        if match.re is _UNDEFINED:
            return _create_undefined_error(match["symbol"], site, object_file, text)
        return _create_duplicate_error(match["symbol"], site, match["first"] or "", object_file, text)
    if match := _LISTED.match(normalized):
        return _parse_listed_sites(match, line)
    if match := _APPLE.match(text):
        return _create_undefined_error(match["symbol"], "", _find_object_file(next(line.read_next(1), "")), text)
    if match := _APPLE_DUPLICATE.match(text):
        details = list(takewhile(_find_object_file, line.read_next(2)))
        first_site, object_file = [*map(_find_object_file, details), "", ""][:2]
        return _create_duplicate_error(match["symbol"], "", first_site, object_file, join_lines(text, *details))
    if match := _MICROSOFT.match(text):
        if symbol := match["decorated"] or match["symbol"]:
            return _create_undefined_error(symbol, "", match["object"], text).replace(code=match["code"])
        return _create_link_error(match["message"], text).replace(code=match["code"])
    match = _OTHER.match(normalized)
    return match and _create_link_error(match["message"], text)


def _create_link_error(message: str, text: str) -> Diagnostic:
    error = Diagnostic(tool="linker", kind=DiagnosticKind.LINK, message=message, text=text)
    if library := _LIBRARY.search(message):
        name = library[1] or library[2]
        return error.replace(kind=DiagnosticKind.MISSING_DEPENDENCY, message=f"cannot find -l{name}", symbol=name)
    file = _FILE.match(message)
    return error.replace(kind=DiagnosticKind.MISSING_FILE, symbol=file[1]) if file else error


def _parse_listed_sites(match: re.Match[str], line: LogLine) -> Diagnostic:
    """lld and mold list the locations below the message."""
    details = list(takewhile(lambda text: text.lstrip().startswith(">>>"), line.read_next(12)))
    text = "\n".join([line.text, *details])
    sites = [detail.split(maxsplit=3)[-1] for detail in details if "defined at" in detail or "referenced by" in detail]
    object_files = [name for name in map(_find_object_file, details) if name] or [""]
    first_site, second_site = [*sites, "", ""][:2]
    if match["duplicate"]:
        return _create_duplicate_error(match["symbol"], second_site, first_site, object_files[-1], text)
    return _create_undefined_error(match["symbol"], first_site, object_files[0], text)


def _create_undefined_error(symbol: str, site: str, object_file: str, text: str) -> Diagnostic:
    file, line = _parse_site(site)
    symbol = _IMPORT_PREFIX.sub("", symbol)
    return Diagnostic(
        tool="linker",
        kind=DiagnosticKind.UNDEFINED_SYMBOL,
        file=file,
        line=line,
        message=f"undefined reference to '{symbol}'",
        symbol=symbol,
        translation_unit=object_file,
        text=text,
    )


def _create_duplicate_error(symbol: str, site: str, first_site: str, object_file: str, text: str) -> Diagnostic:
    first_file, first_line = _parse_site(first_site)
    note = Note(file=first_file or _find_object_file(first_site), line=first_line, message="first defined here")
    return _create_undefined_error(symbol, site, object_file, text).replace(
        kind=DiagnosticKind.DUPLICATE_SYMBOL,
        message=f"multiple definition of '{symbol}'",
        notes=(note,) if note.file else (),
    )


def _parse_site(site: str) -> tuple[str, int]:
    """Return the source file and line in `site`. Without debug information, the line is 0 and the file may be empty."""
    if positions := list(_POSITION.finditer(site)):
        return positions[-1]["file"].strip(), int(positions[-1]["line"])
    section = _SECTION.search(site)
    return section["file"].strip() if section else "", 0


def _remove_program_prefix(text: str) -> str:
    prefix = _PROGRAM_PREFIX.match(text)
    return text[prefix.end() :] if prefix else text.lstrip()


def _find_object_file(text: str) -> str:
    match = _OBJECT.search(text[:500])
    return match[0] if match else ""


def _find_enclosing_object_file(line: LogLine) -> str:
    """GNU ld prints the object file once per function, above that function's errors."""
    for text in line.read_previous(30):
        if match := _FUNCTION.match(_remove_program_prefix(text)):
            return match["object"].partition("(")[0]
    return ""
