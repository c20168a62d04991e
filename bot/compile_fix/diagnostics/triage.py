"""Classifies a failed job's log as a build, test, network or infrastructure failure."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Literal

from compile_fix.analysis.commands import BUILD_KINDS, COMPILE_KINDS, CommandKind
from compile_fix.analysis.log import Log, LogLine, scan_blocks, split_blocks
from compile_fix.diagnostics.parsing import parse_blocks
from compile_fix.diagnostics.paths import PathResolver
from compile_fix.diagnostics.rendering import format_headline
from compile_fix.records import Diagnostic
from compile_fix.registry import BUILD_SYSTEMS, PLUGINS
from compile_fix.shell import classify_command, parse_commands

type FailureKind = Literal["build", "test", "network", "infrastructure", "unknown"]

TAIL_CHARACTERS = 1 << 17  # how much of a step's end is searched for the patterns below
MAX_FAILED_STEPS = 20
MAX_SCRIPT_LINES = 200

_STEP_MARKER = "##[group]Run "
_ERROR_MARKER = "##[error]"
_NO_ERROR_REASON = "The failed step printed no error of a compiler, a linker or a build tool."
_SCRIPT_SYNTAX_PATTERN = re.compile(r"/_temp/[\w-]+\.sh: line \d+: (?:unexpected EOF|syntax error)")  # in the workflow
_INFRASTRUCTURE_PATTERN = re.compile(
    r"No space left on device|runner has received a shutdown signal|lost communication with the server"
    r"|exceeded the maximum execution time|The operation was canceled|Cannot connect to the Docker daemon"
    r"|Could not get lock /var/|##\[error\]Process completed with exit code 1(?:37|43)"
    + "".join(f"|{pattern}" for plugin in PLUGINS for pattern in plugin.resource_failure_patterns)
)
_NETWORK_PATTERN = re.compile(
    r"Could(?: not|n't) resolve (?:host|proxy|')|Temporary failure (?:in name resolution|resolving)"
    r"|Name or service not known|unable to resolve host address|Network is unreachable"
    r"|Failed to connect to (?!localhost|127\.)|Failed to fetch http|Connection timed out|TLS handshake timeout"
    r"|fatal: unable to access 'http|RPC failed; |The requested URL returned error: (?:5\d\d|429)"
    r"|HTTP Error (?:5\d\d|429)|toomanyrequests|dial tcp: lookup |Could(?: not|n't) connect to server"
    + "".join(f"|{pattern}" for plugin in PLUGINS for pattern in plugin.network_failure_patterns)
)
_TEST_PATTERN = re.compile(
    r"[1-9]\d* tests? failed|\b[1-9]\d* failed\b|FAILED \((?:failures|errors)="
    r"|\bFAIL: |\bnot ok \d|Fatal Python error|Assertion .{1,300} failed|AssertionError"
    + "".join(f"|{pattern}" for plugin in PLUGINS for pattern in plugin.test_failure_patterns)
)
_FORMAT_PATTERN = re.compile("|".join(pattern for plugin in PLUGINS for pattern in plugin.format_failure_patterns))


@dataclass(frozen=True)
class TriageResult:
    kind: FailureKind
    reason: str  # the log line that determined `kind`
    diagnostics: tuple[Diagnostic, ...] = ()  # of the failed step, if `kind` is "build"


def classify_log(log: Log, *, root: str = "") -> TriageResult:
    """Classify `log` by its failed steps only, since other steps may print errors. Plain text counts as one step."""
    results: list[TriageResult] = []
    masked_failures: list[TriageResult] = []
    diagnostics: tuple[Diagnostic, ...] = ()
    header = tail = ""
    for (_, header), blocks in groupby(_split_steps(log), key=itemgetter(0)):
        output = _StepOutput(map(itemgetter(1), blocks))
        diagnostics, tail = parse_blocks(output, PathResolver(root)), output.read_tail()
        if _ERROR_MARKER in tail and len(results) < MAX_FAILED_STEPS:
            results.append(_classify_step(header, diagnostics, tail))
        elif (
            not results
            and any(error.column for error in diagnostics)
            and _classify_header(header) & CommandKind.COMPILE
        ):
            # `make | tee log` exits with 0 unless `pipefail` is set, so the job fails later, when an output is missing.
            masked_failures = [_classify_step(header, diagnostics, tail)]
    # A `continue-on-error` step can fail before the step that ended the job, and a cleanup step after it.
    results = results or [_classify_step(header, diagnostics, tail)]
    if all(result.reason == _NO_ERROR_REASON for result in results):
        results += [result for result in masked_failures if result.kind == "build"]
    return min(results, key=lambda result: (result.kind != "build", result.kind == "unknown"))


def is_network_failure(log: str) -> bool:
    return bool(_NETWORK_PATTERN.search(log[-TAIL_CHARACTERS:]))


class _StepOutput:
    """Iterates over a step's blocks and retains the last `TAIL_CHARACTERS` characters."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self._blocks = iter(blocks)
        self._tail = ""

    def __iter__(self) -> Iterator[str]:
        for block in self._blocks:
            self._tail = (self._tail + block[-TAIL_CHARACTERS:])[-TAIL_CHARACTERS:]
            yield block

    def read_tail(self) -> str:
        for _ in self:  # the parser stops at `MAX_MESSAGES`
            pass
        return self._tail


def _split_steps(log: Log) -> Iterator[tuple[tuple[int, str], str]]:
    """Yield the blocks of `log`, each with its step's index and header. The header echoes the script."""
    step_index, header = 0, ""
    for block in split_blocks(log):
        continuation, *steps = block.split(_STEP_MARKER)
        yield (step_index, header), continuation + "\n" if steps else continuation
        for step in steps:
            step_index += 1
            header, separator, output = step.partition("##[endgroup]")
            header, output = (header, output) if separator else ("", step)
            yield (step_index, header), output.removesuffix("\n") + "\n"


def _classify_step(header: str, diagnostics: tuple[Diagnostic, ...], tail: str) -> TriageResult:
    if line := _find_line(_INFRASTRUCTURE_PATTERN, tail):
        return TriageResult("infrastructure", line)
    format_errors = {error for error in diagnostics if _FORMAT_PATTERN.search(error.message)}
    diagnostics = tuple(error for error in diagnostics if error not in format_errors)
    kinds, test_failure = _classify_header(header), _find_line(_TEST_PATTERN, tail)
    # Test frameworks also print "file:line: error", but without a column.
    compiles = kinds & COMPILE_KINDS
    code_errors = [item for item in diagnostics if item.tool in ("compiler", "linker") or (item.column and compiles)]
    if any(error.column or error.tool == "linker" or not test_failure for error in code_errors):
        return TriageResult("build", format_headline(code_errors[0]), diagnostics)
    if line := _find_line(_NETWORK_PATTERN, tail):
        return TriageResult("network", line)
    if test_failure:
        return TriageResult("test", test_failure)
    if format_errors:
        return TriageResult("unknown", "The failed step printed only formatting errors.")
    for error in diagnostics:
        if error.tool != "other" and not any(system.is_task_failure(error) for system in BUILD_SYSTEMS):
            return TriageResult("build", format_headline(error), diagnostics)
    if line := _find_line(_SCRIPT_SYNTAX_PATTERN, tail):
        return TriageResult("unknown", line)
    if kinds & BUILD_KINDS and not kinds & ~(BUILD_KINDS | CommandKind.INSTALL):
        return TriageResult("build", next(map(format_headline, diagnostics), "A build step failed."), diagnostics)
    return TriageResult("unknown", _NO_ERROR_REASON)


def _classify_header(header: str) -> CommandKind:
    """The header of a `run` step has a title, the script, and then the shell and the variables."""
    lines = LogLine(header, 0, header.find("\n")).read_next(MAX_SCRIPT_LINES)
    script, is_run_step, _ = "\n".join(lines).partition("\nshell: ")
    kinds = CommandKind.NONE
    for command in parse_commands(script if is_run_step else ""):
        if (kind := classify_command(command)) is not None:
            kinds |= kind
        elif "/" in command.path:  # a script of the project, or a program that the step built
            kinds |= CommandKind.COMPILE if re.match(r"build|compile", command.program) else CommandKind.TEST
    return kinds


def _find_line(pattern: re.Pattern[str], text: str) -> str:
    line = next(scan_blocks([text], [pattern]), None)
    return line.text.strip()[:300] if line else ""
