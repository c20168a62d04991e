"""Autoconf, Automake and `configure` scripts."""

from compile_fix.analysis.commands import CommandKind
from compile_fix.build_systems.autotools import diagnostics, steps
from compile_fix.build_traits import DEPENDENCY_NAME, DEPENDENCY_PATH, BuildTraits
from compile_fix.protocols import BuildSystem

_RESULT = r"\.\.\. (?:\(cached\) )?(?:no|not found)$"


class Autotools(BuildSystem):
    name = "autotools"
    display_name = "Autotools"
    traits = BuildTraits(
        probe_patterns=("conftest|confmf|am--depfiles",),
        build_directory_markers=("config.status",),
        project_files=("configure", "configure.ac"),
        distributed_globs=("configure", "*.in", "*.m4"),
        missing_dependency_patterns=(
            ("m4 macro", r"(?:(?:undefined|overquoted) macro: |macro ')([A-Z]\w+)"),
            ("m4 macro", r"syntax error near unexpected token .*\n.*: `\s*([A-Z]\w+)"),
            ("m4 macro", r"configure: (?:line )?\d+: ([A-Z]+_[A-Z_\d]+): (?:command )?not found"),
            ("m4 macro", r"\b(?:error: )?(HAVE_INTROSPECTION|ENABLE_GTK_DOC) does not appear"),
            ("program", rf"Can't exec \"{DEPENDENCY_NAME}\""),
        ),
        failed_check_patterns=(
            ("header", rf"(\w[\w+./-]*\.h(?:pp)?)(?: usability| presence)?{_RESULT}"),
            ("library", rf"-l{DEPENDENCY_PATH}{_RESULT}"),
            ("package", rf"^checking for {DEPENDENCY_NAME}(?: [<>=].*)?{_RESULT}"),
        ),
    )
    manifest_globs = ("configure.ac", "configure.in", "*.am", "Makefile.in")
    log_triggers = (
        *(": error", ":   error", ": syntax error", ": Syntax error"),
        *("Can't exec ", r"Package (?:'|\S+ was not found)", "No package '"),
    )
    test_failure_patterns = ("# (?:FAIL|ERROR): +[1-9]",)
    probe_path_patterns = (r"\bconftest\.(?!py)",)
    tools_with_output = ("configure",)
    programs = ("configure", "autoreconf", r"autogen(?:\.sh)?")
    generated_systems = ("make",)
    command_rules = (
        (r"(config(ure)?|auto(reconf|conf|make|gen)|buildconf|bootstrap)(\.\w+)? ", CommandKind.CONFIGURE),
    )
    documented_command_rules = (
        (r"autoreconf|autoconf|(sh |bash )?[.\w/]*/(configure|config|autogen|bootstrap)(\.sh)?", CommandKind.CONFIGURE),
    )
    workarounds = steps.WORKAROUNDS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    parse_nonfatal_diagnostic = staticmethod(diagnostics.parse_missing_dependency)
    detect_build_steps = staticmethod(steps.detect_builds)
