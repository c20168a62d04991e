"""Detects CMake's build steps, and adjusts them after a failure."""

import json
import re
from collections.abc import Iterator
from shlex import quote

from compile_fix.analysis import build_steps
from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory, Steps, Workaround
from compile_fix.analysis.file_types import OTHER_PLATFORM_PATTERN
from compile_fix.build_systems import optional_targets
from compile_fix.records import Build
from compile_fix.source.tree import Tree

CONFIGURE_COMMAND = r"\bcmake (?!--build|-E)"


def detect_builds(directory: SourceDirectory) -> Iterator[DetectedBuild]:
    if "CMakeLists.txt" not in directory.names:
        return
    is_project = re.search(r"(?i)\b(project|cmake_minimum_required)\s*\(", directory.read_text("CMakeLists.txt"))
    if not is_project and directory.path.parts:
        return
    output = directory.output_directory
    options = ["-S ."]
    if preset := _select_preset(directory):
        options.insert(0 if preset == "default" else 1, f"--preset {quote(preset)}")
    for option in options:
        commands = f"cmake {option} -B {output}", f"cmake --build {output} {build_steps.PARALLEL_JOBS_OPTION}"
        yield directory.create_build("cmake", *commands)


def _select_preset(directory: SourceDirectory) -> str | None:
    """Return the most general configure preset for this platform."""
    try:
        presets = json.loads(directory.read_text("CMakePresets.json"))["configurePresets"]
        names = [str(preset["name"]) for preset in presets if not preset.get("hidden")]
    except ValueError, LookupError, TypeError, AttributeError:
        return None
    names = sorted((name for name in names if not OTHER_PLATFORM_PATTERN.search(name)), key=len)
    keywords = ("default", "linux", "gcc", "release", "dev", "")
    return next((name for keyword in keywords for name in names if keyword in name.lower()), None)


def _set_minimum_policy(tree: Tree, steps: Steps, build: Build) -> Steps:
    if "has been removed from CMake" not in build.log:
        return steps
    return build_steps.replace_in_scripts(steps, CONFIGURE_COMMAND, r"\g<0>-DCMAKE_POLICY_VERSION_MINIMUM=3.5 ")


def _disable_optional_targets(tree: Tree, steps: Steps, build: Build) -> Steps:
    names = optional_targets.find_option_names(tree, r"(?i)option\s*\(\s*(\w+)", "CMakeLists.txt")
    if optional_targets.find_option_names(tree, r"(?i)include\s*\(\s*(CTest)", "CMakeLists.txt"):
        names.append("BUILD_TESTING")
    optional_names = filter(optional_targets.NAME_PATTERN.search, names)
    options = [f"-D{name}={'ON' if optional_targets.is_negated(name) else 'OFF'} " for name in optional_names]
    options += [f"-D{name}=ON " for name in names if re.search(r"(USE|WITH)_(SYSTEM|EXTERNAL)", name)]
    return build_steps.replace_in_scripts(steps, CONFIGURE_COMMAND, rf"\g<0>{''.join(options)}")


WORKAROUNDS = (
    Workaround("CMake's minimum policy version is set to 3.5.", _set_minimum_policy),
    optional_targets.create_workaround(_disable_optional_targets),
)
