"""Detects Make's build steps, and adjusts them after a failure."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from shlex import quote

from compile_fix.analysis import build_steps
from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory, Steps, Workaround, WorkaroundImpact
from compile_fix.analysis.file_types import is_auxiliary_path
from compile_fix.records import Build, Step
from compile_fix.source.tree import Tree

MAKE_COMMAND = f"make {build_steps.PARALLEL_JOBS_OPTION}"

_VARIANT_PATTERN = re.compile(r"(?i)makefile[._-](linux|lnx|unix|unx|posix|gnu|gcc|generic)|(linux|unix)\.ma?k")
_PLATFORM_TARGETS = ("linux", "generic", "posix", "unix", "gcc", "all", "release", "build")
_RULE_PATTERN = re.compile(
    r"^(?P<targets>\w[^:=#\n]*):(?![:=])(?P<prerequisites>.*)\n(?P<commands>(?:\t.*\n?)*)", re.MULTILINE
)
_FAILED_TARGET_PATTERN = re.compile(
    r"\*\*\* \[(?:.*: )?(\S+)\] Error|\*\*\* No rule .* needed by .(\S+)'|^FAILED: (\S+)", re.MULTILINE
)
_DOCUMENTATION_TARGET_PATTERN = re.compile(
    r"(?!.*\.so\b)(.*/)?(docs?|man(pages)?|.*[a-z]\.(\d[a-z]*(\.gz)?|html|info|pdf))"
)


def detect_builds(directory: SourceDirectory) -> Iterator[DetectedBuild]:
    default = directory.find_first("GNUmakefile", "makefile", "Makefile")
    variants = sorted(filter(_VARIANT_PATTERN.fullmatch, directory.names))
    for name in filter(None, (default, *variants)):
        text = directory.read_text(name)
        if re.search(r"(?i)generated (automatically )?(by|from) .*(automake|cmake|configure)", text[:500]):
            continue
        target = _select_target(text)
        if runs_from_root(directory, name):
            command = f"{MAKE_COMMAND} -f {quote(str(directory.path / name))} {target}"
            yield DetectedBuild("make", ".", (command.strip(),))
        else:
            option = "" if name == default else f" -f {name}"
            yield directory.create_build("make", f"{MAKE_COMMAND}{option} {target}".strip())


def runs_from_root(directory: SourceDirectory, makefile: str) -> bool:
    """Return whether `makefile` mentions its own use from the source root, as in `make -f unix/Makefile`."""
    return bool(directory.path.parts) and f"-f {directory.path / makefile}" in directory.read_text(makefile)


def _select_target(makefile_text: str) -> str:
    """Return the target for this platform if the default target only prints help, else ""."""
    rules = list(_RULE_PATTERN.finditer(makefile_text))
    if not rules:
        return ""
    commands, prerequisites = rules[0]["commands"], rules[0]["prerequisites"].strip()
    only_prints = all(re.match(r"\s*[@-]*\s*(echo|printf|exit|false|#|$)", line) for line in commands.split("\n"))
    if not (only_prints and (commands or prerequisites) and prerequisites in ("", "help", "usage")):
        return ""
    targets = {target for rule in rules[1:] for target in rule["targets"].split()} - set(rules[0]["targets"].split())
    return next((target for target in _PLATFORM_TARGETS if target in targets), "")


def _disable_parallel_jobs(tree: Tree, steps: Steps, build: Build) -> Steps:
    """If a Makefile omits a prerequisite, a parallel build can read a file before it is generated."""
    text = "\n".join(error.text for error in build.diagnostics)
    is_race = re.search("No such file|No rule to make|cannot find|truncated", text)
    return build_steps.replace_in_scripts(steps, re.escape(MAKE_COMMAND), "make") if is_race else steps


def _ignore_auxiliary_failures(tree: Tree, steps: Steps, build: Build) -> Steps:
    """Make and Ninja continue past failed tests, examples and documentation. A main artifact must still be built."""
    artifacts = [path for path in build.artifacts if not is_auxiliary_path(path)]
    targets = {"".join(groups) for groups in _FAILED_TARGET_PATTERN.findall(build.log)}
    targets = {target for target in targets if not re.fullmatch(r"(.*/)?all(-\w+)?", target)}
    outputs = [call.output for call in build.invocations if call.status and call.kind != "driver"]
    # Make prints a target relative to its own directory, so the compiler's output path is used where there is one.
    output_stems = {PurePath(path).stem for path in outputs}
    other_targets = (target for target in targets if PurePath(target).stem not in output_stems)
    only_auxiliary = all(map(is_auxiliary_path, outputs)) and all(
        is_auxiliary_path(target) or _DOCUMENTATION_TARGET_PATTERN.fullmatch(target) for target in other_targets
    )
    if not (artifacts and targets and only_auxiliary and build.step == len(steps) - 1):
        return steps
    [last_step] = build_steps.replace_in_scripts(steps[-1:], r"\bninja ", "ninja -k 0 ")
    last_step = last_step.replace(script=f"(export MAKEFLAGS=k; {last_step.script}) || true")
    return (*steps[:-1], last_step, Step(script=f"test -f {quote(min(artifacts, key=len))}"))


WORKAROUNDS = (
    Workaround("Parallel jobs are disabled.", _disable_parallel_jobs),
    Workaround(
        "Some tests, examples or documentation fail to build, and are skipped.",
        _ignore_auxiliary_failures,
        WorkaroundImpact.IGNORED_FAILURES,
    ),
)
