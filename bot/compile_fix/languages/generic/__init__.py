"""The fallback for languages without their own support: `file:line: error` messages and shell errors."""

from collections.abc import Sequence
from itertools import takewhile

from compile_fix.analysis import messages
from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.log import LogLine, normalize_quotes
from compile_fix.analysis.parsed_file import ParsedFile
from compile_fix.protocols import Guard, Language
from compile_fix.records import Diagnostic, DiagnosticKind

_BUILD_TOOLS = "bazel|bazelisk|buck2|cabal|crystal|dart|dub|dune|flutter|gleam|lake|mill|mix|rebar3|sbt|stack|swift|zig"
_FALLBACK_ERROR = r"(?:(?:\w*E|(?:fatal )?e)rror:|\[(?:error|ERROR)\]) +(?P<message>\w.{0,300}).*"
_SHELL = r"[^\s:]{1,300}: (?:line )?(?:\d+: )?"
_SHELL_ERRORS = (
    rf"{_SHELL}(?P<message>(?P<symbol>[^\s:]+): (?:command )?not found)$",
    r"(?:[^\s:]+: line \d+|\S*env): (?P<message>'?(?P<symbol>[^\s:']+)'?: No such file or directory)$",
    rf"{_SHELL}(?P<message>(?P<symbol>[^\s:]+): Permission denied)$",
)


class Generic(Language):
    name = "generic"
    display_name = "source"
    source_suffixes = ()
    log_triggers = (
        *(f": (?:{messages.ERROR})", ": not found", ": command not found"),
        *(": No such file", ": Permission denied"),
        *(": (?<=[eE]rror: )", r"\[(?:error|ERROR)\] "),
    )
    command_rules = (
        (rf"(?:{_BUILD_TOOLS}) (\S+ )*(test|coverage|runtest) ", CommandKind.CHECK),
        (rf"(?:{_BUILD_TOOLS}) (\S+ )*(build|compile|package) |bazel(isk)? run|xcodebuild ", CommandKind.COMPILE),
        (rf"(?:{_BUILD_TOOLS}) (fmt|format) ", CommandKind.LINT),
    )

    def load_guards(self) -> Sequence[Guard]:
        from compile_fix.build_systems.guards import GUARDS
        from compile_fix.languages.generic import missing_names

        return (*GUARDS, missing_names)

    def parse_source(self, path: str, data: bytes) -> ParsedFile:
        return ParsedFile(path, data)

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        match = messages.MESSAGE_PATTERN.match(line.text)
        if not match or match["warning"]:
            return None
        message = normalize_quotes(match["message"])
        details = list(takewhile(_is_detail_line, line.read_next(20)))
        return Diagnostic(
            tool="other",
            kind=messages.classify_message(message, {}),
            code=match["code"] or "",
            file=match["file"],
            line=int(match["line"]),
            column=int(match["column"] or 0),
            message=message,
            symbol=messages.find_symbol(message, [r" named '([^']+)'", messages.QUOTED_SYMBOL]),
            notes=tuple(messages.create_note(note) for note in map(messages.NOTE_PATTERN.match, details) if note),
            text=messages.join_lines(line.text, *details),
        )

    def parse_nonfatal_diagnostic(self, line: LogLine) -> Diagnostic | None:
        return messages.match_diagnostic(line, "shell", _SHELL_ERRORS, DiagnosticKind.MISSING_DEPENDENCY)

    def parse_fallback_diagnostic(self, line: LogLine) -> Diagnostic | None:
        error = messages.match_diagnostic(line, "other", [_FALLBACK_ERROR], DiagnosticKind.COMMAND_FAILED)
        return error and error.replace(kind=None, text=messages.join_lines(line.text, *line.read_next(8)))


def _is_detail_line(text: str) -> bool:
    is_excerpt = text[:1].isspace() and not messages.MESSAGE_PATTERN.match(text)
    return is_excerpt or bool(messages.NOTE_PATTERN.match(text))
