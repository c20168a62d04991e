"""Ninja. Its build files are generated, so it has no manifest."""

from itertools import takewhile

from compile_fix.analysis.commands import Command, CommandKind, classify_targets, list_targets
from compile_fix.analysis.log import DirectoryChange, LogLine
from compile_fix.analysis.messages import join_lines, match_diagnostic
from compile_fix.build_systems.messages import (
    DIRECTORY_TRIGGERS,
    LOCATION,
    classify_build_error,
    match_directory_change,
)
from compile_fix.build_traits import BuildTraits, Shim
from compile_fix.protocols import BuildSystem
from compile_fix.records import Diagnostic, DiagnosticKind

_FAILED_COMMAND = r"FAILED: (?:\[code=\d+\] )?(?P<message>(?P<symbol>\S+).*)"
_ERROR = rf"ninja: (?:error|fatal): (?:{LOCATION}: )?(?P<message>.+)"


class Ninja(BuildSystem):
    name = "ninja"
    display_name = "Ninja"
    traits = BuildTraits(
        shims=(Shim(("ninja", "ninja-build"), '"$real" -k 0 "$@"'),),
        driver_commands=("ninja",),
        build_directory_markers=("build.ninja",),
    )
    log_triggers = (": error", ": fatal", ": (?<=FAILED: )", *DIRECTORY_TRIGGERS)
    tools_with_output = ("ninja",)
    programs = ("ninja",)
    programs_with_verbose_option = ("ninja",)
    directory_options = ("-C ?",)
    default_command_words = ("ninja", "C")
    apt_packages = ("ninja-build",)
    documented_command_rules = (("ninja", CommandKind.COMPILE),)

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        if failure := match_diagnostic(line, "ninja", [_FAILED_COMMAND], DiagnosticKind.COMMAND_FAILED):
            output = takewhile(lambda text: not text.lstrip().startswith(("[", "ninja: ")), line.read_next(12))
            return failure.replace(message=f"{failure.symbol} failed", text=join_lines(line.text, *output))
        error = match_diagnostic(line, "ninja", [_ERROR], DiagnosticKind.BUILD_CONFIG)
        return error and classify_build_error(error, {"missing and no known rule": DiagnosticKind.MISSING_FILE})

    def parse_directory_change(self, text: str) -> DirectoryChange | None:
        return match_directory_change("ninja", text)

    def classify_command(self, command: Command) -> CommandKind | None:
        return classify_targets(list_targets(command, "Cfjlk")) if command.program in ("ninja", "samu") else None
