"""CMake."""

import re

from compile_fix.analysis.commands import Command, CommandKind, classify_targets
from compile_fix.build_systems.cmake import diagnostics, fetch_content, steps
from compile_fix.build_traits import DEPENDENCY_NAME, BuildTraits
from compile_fix.protocols import BuildSystem

_NO_PACKAGE_FILE = "Could not find a package configuration file provided by"


class CMake(BuildSystem):
    name = "cmake"
    display_name = "CMake"
    traits = BuildTraits(
        driver_commands=("cmake --build",),
        probe_patterns=("CMakeTmp|CMakeScratch|CompilerId",),
        tracks_manifests=True,
        build_directory_markers=("CMakeCache.txt",),
        project_files=("CMakeLists.txt",),
        intermediate_globs=("*CMakeCache.txt", "*CMakeFiles/*"),
        user_variables=("CMAKE_PREFIX_PATH",),
        missing_dependency_patterns=(
            ("pkg-config module", rf"required packages were not found:\s+- {DEPENDENCY_NAME}"),
            ("pkg-config module", rf"None of the required '{DEPENDENCY_NAME}"),
            ("package", rf"^  Could NOT find {DEPENDENCY_NAME}"),
            ("package", rf"CMake Error.*\n(?:  .*\n|\n){{0,8}}?  {_NO_PACKAGE_FILE}\s+\"{DEPENDENCY_NAME}\""),
            ("package", r"Failed to find required Qt component .*\s+Expected Config file at\s+\S+/(\w+)Config\.cmake"),
            ("package", r"^(\w+?)_(?:LIB|LIBRARY|LIBRARIES|INCLUDE_DIRS?)\b.*\n +(?:linked by|used as)"),
        ),
        failed_check_patterns=(
            ("header", r"Looking for (\w[\w+./-]*\.h) - not found"),
            ("pkg-config module", rf"^--.*(?:No package|Package) '{DEPENDENCY_NAME}'"),
            ("package", rf"^-- Could NOT find {DEPENDENCY_NAME}"),
        ),
    )
    manifest_globs = ("CMakeLists.txt", "*.cmake")
    downloads_in_job = True
    log_triggers = ("CMake Error",)
    diagnostic_line_count = 4
    test_failure_patterns = ("The following tests FAILED", "Errors while running CTest")
    network_failure_patterns = ("Each download failed", "error: downloading '", "Failed to clone repository")
    probe_path_patterns = ("CMakeTmp", "CMakeScratch")
    programs = ("cmake3?",)
    programs_with_verbose_option = ("ctest",)
    directory_options = ("-S ?", "--build ", "--install ")
    default_command_words = ("S", "B")
    apt_packages = ("cmake",)
    command_rules = (
        (r"cmake (-E|--install)", CommandKind.NONE),
        (r"ctest .*-[SDT] ?\S*(\.cmake|Build|Experimental|Continuous)", CommandKind.COMPILE | CommandKind.TEST),
        (r"cmake --workflow|ctest .*--build-and-test", CommandKind.COMPILE | CommandKind.TEST),
        (r"(cmake-format|cmake-lint|gersemi) ", CommandKind.LINT),
        (r"ctest ", CommandKind.TEST),
        (r"cmake\w*(\.\w+)? ", CommandKind.CONFIGURE),
    )
    documented_command_rules = (("cmake --build", CommandKind.COMPILE), ("cmake", CommandKind.CONFIGURE))
    workarounds = steps.WORKAROUNDS
    parse_diagnostic = staticmethod(diagnostics.parse_error)
    detect_build_steps = staticmethod(steps.detect_builds)
    parse_dependencies = staticmethod(fetch_content.parse_dependencies)
    parse_version_variables = staticmethod(fetch_content.parse_version_variables)
    find_dependency_source = staticmethod(fetch_content.find_source)

    def classify_command(self, command: Command) -> CommandKind | None:
        if not re.match(r"cmake\w* --build ", f"{command} "):
            return super().classify_command(command)
        return classify_targets(" ".join(re.findall(r"(?:--target|-t)[ =]((?:\w\S* ?)+)", str(command))).split())
