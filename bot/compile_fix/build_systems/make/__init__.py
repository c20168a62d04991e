"""Make."""

import re
from collections.abc import Sequence

from compile_fix.analysis.commands import Command, CommandKind, classify_targets, list_targets
from compile_fix.analysis.log import DirectoryChange
from compile_fix.build_systems.make import diagnostics, steps
from compile_fix.build_systems.messages import DIRECTORY_TRIGGERS, match_directory_change
from compile_fix.build_traits import DEPENDENCY_NAME, BuildTraits, Shim
from compile_fix.protocols import BuildSystem, Fixer
from compile_fix.records import Diagnostic

_MISSING_PROGRAM = rf"^g?make(?:\[\d+\])?: (?:[/\w]*/s?bin/)?{DEPENDENCY_NAME}: (?:No such file|Command not found)"


class Make(BuildSystem):
    name = "make"
    display_name = "Make"
    traits = BuildTraits(
        shims=(Shim(("make", "gmake"), '"$real" -k "$@"'),),
        driver_commands=("g?make",),
        probe_patterns=(r"^-f -| -f -( |$)",),
        missing_dependency_patterns=(("program", _MISSING_PROGRAM),),
    )
    manifest_globs = ("Makefile", "makefile", "GNUmakefile", "*.mk")
    artifact_globs = ("*.jar", "*.class")
    log_triggers = (r": \*\*\* ", ": No such file", *DIRECTORY_TRIGGERS)
    test_failure_patterns = (r"\*\*\* \[(?:[^\]\n]{1,200}: )?(?:check|test)s?(?:-\w+)?\] ",)
    tools_with_output = ("make",)
    programs = ("g?make",)
    directory_options = ("-C ?",)
    default_command_words = ("make", "C", "all")
    documented_command_rules = (("g?make", CommandKind.COMPILE),)
    workarounds = steps.WORKAROUNDS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    parse_nonfatal_diagnostic = staticmethod(diagnostics.parse_missing_program)
    detect_build_steps = staticmethod(steps.detect_builds)

    def parse_directory_change(self, text: str) -> DirectoryChange | None:
        return match_directory_change("make", text)

    def is_follow_up_error(self, diagnostic: Diagnostic) -> bool:
        return bool(re.match(r"No rule to make target '[^']*\.(?:a|la|so[.\d]*)'", diagnostic.message))

    def is_task_failure(self, diagnostic: Diagnostic) -> bool:
        return bool(re.search(r": (?:Error|Fehler) \d+$", diagnostic.message))

    def classify_command(self, command: Command) -> CommandKind | None:
        return classify_targets(list_targets(command, "Cf")) if command.program in ("make", "gmake", "bmake") else None

    def load_fixers(self) -> Sequence[Fixer]:
        from compile_fix.build_systems.make import recipe_indentation

        return (recipe_indentation,)
