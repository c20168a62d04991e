"""Meson."""

from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.log import LogLine
from compile_fix.analysis.messages import match_diagnostic
from compile_fix.build_systems.meson import steps
from compile_fix.build_systems.messages import LOCATION, MISSING_DEPENDENCY, classify_build_error
from compile_fix.build_traits import DEPENDENCY_NAME, DEPENDENCY_PATH, BuildTraits
from compile_fix.protocols import BuildSystem
from compile_fix.records import Diagnostic, DiagnosticKind

_ERROR = (
    rf"(?:(?=[^:]*meson[^:/]*:){LOCATION}:(?P<column>\d{{1,9}}): |(?=ERROR: (?:Dependency|Program|Unknown c)))"
    r"ERROR: (?P<message>.+)"
)
_MISSING_FILE = r"^File (\S+) does not exist"
_KINDS = {_MISSING_FILE: DiagnosticKind.MISSING_FILE, MISSING_DEPENDENCY: DiagnosticKind.MISSING_DEPENDENCY}


class Meson(BuildSystem):
    name = "meson"
    display_name = "Meson"
    traits = BuildTraits(
        driver_commands=("meson compile",),
        probe_patterns=("meson-private",),
        tracks_manifests=True,
        project_files=("meson.build",),
        missing_dependency_patterns=(
            ("header", rf"ERROR: .*header '{DEPENDENCY_PATH}' not (?:found|usable)"),
            ("library", rf"ERROR: .*library '{DEPENDENCY_NAME}' not found"),
            ("program", rf"ERROR: Program '{DEPENDENCY_NAME}.* not found"),
            ("Python module", r"ERROR: python3? is missing modules: (\w+)"),
            ("package", rf"ERROR: Dependency (?:lookup for |[\"']){DEPENDENCY_NAME}"),
        ),
        failed_check_patterns=(("package", rf"(?:[Dd]ependency|Program|Library) {DEPENDENCY_NAME} found: NO"),),
    )
    manifest_globs = ("meson.build",)
    log_triggers = (": ERROR", ": (?<=ERROR: )")
    test_failure_patterns = (r"\bFail: +[1-9]",)
    probe_path_patterns = ("meson-private",)
    programs = ("meson",)
    default_command_words = ("setup", "compile")
    apt_packages = ("meson", "ninja-build")
    command_rules = (
        (r"meson (test|dist|coverage)", CommandKind.CHECK),
        (r"meson (compile|install)", CommandKind.COMPILE),
        (r"meson format", CommandKind.LINT),
        (r"meson (subprojects|wrap)", CommandKind.NONE),
        (r"meson(\.\w+)? ", CommandKind.CONFIGURE),
    )
    documented_command_rules = (("meson compile", CommandKind.COMPILE), ("meson", CommandKind.CONFIGURE))
    workarounds = steps.WORKAROUNDS
    detect_build_steps = staticmethod(steps.detect_builds)

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        error = match_diagnostic(line, "meson", [_ERROR], DiagnosticKind.BUILD_CONFIG)
        return error and classify_build_error(error, _KINDS, [_MISSING_FILE])
