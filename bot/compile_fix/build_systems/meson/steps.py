"""Detects Meson's build steps, and adjusts them after a failure."""

import re
from collections.abc import Iterator

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory, Steps, replace_in_scripts
from compile_fix.build_systems import optional_targets
from compile_fix.records import Build
from compile_fix.source.tree import Tree


def detect_builds(directory: SourceDirectory) -> Iterator[DetectedBuild]:
    if re.search(r"\bproject\s*\(", directory.read_text("meson.build")):
        output = directory.output_directory
        yield directory.create_build("meson", f"meson setup {output}", f"ninja -C {output}")


def _disable_optional_targets(tree: Tree, steps: Steps, build: Build) -> Steps:
    for option_type, value in (("boolean", "false"), ("feature", "disabled")):
        pattern = rf"option\s*\(\s*'([\w-]+)'[^)]*?type\s*:\s*'{option_type}'"
        names = optional_targets.find_option_names(tree, pattern, "meson_options.txt", "meson.options")
        optional_names = filter(optional_targets.NAME_PATTERN.search, names)
        options = "".join(f"-D{name}={value} " for name in optional_names if not optional_targets.is_negated(name))
        steps = replace_in_scripts(steps, r"\bmeson setup ", rf"\g<0>{options}")
    return steps


WORKAROUNDS = (optional_targets.create_workaround(_disable_optional_targets),)
