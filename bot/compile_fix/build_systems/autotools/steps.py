"""Detects the build steps of Autotools and hand-written `configure` scripts, and adjusts them after a failure."""

import re
from collections.abc import Iterator

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory, Steps, Workaround, replace_in_scripts
from compile_fix.build_systems import optional_targets
from compile_fix.build_systems.make.steps import MAKE_COMMAND, runs_from_root
from compile_fix.records import Build
from compile_fix.source.tree import Tree

_CONFIGURE_SCRIPTS = ("configure", "configure.sh", "Configure", "auto/configure")
_BOOTSTRAP_SCRIPTS = ("autogen.sh", "bootstrap", "bootstrap.sh", "buildconf", "autogen", "boot.sh", "autoconf.sh")


def detect_builds(directory: SourceDirectory) -> Iterator[DetectedBuild]:
    if runs_from_root(directory, "Makefile"):
        return
    if script := next(filter(directory.read_text, _CONFIGURE_SCRIPTS), None):
        yield directory.create_build("autotools", directory.format_script_call(script), MAKE_COMMAND)
    if directory.find_first("configure.ac", "configure.in"):
        yield directory.create_build("autotools", "autoreconf -fi", "./configure", MAKE_COMMAND)
    if (script := directory.find_first(*_BOOTSTRAP_SCRIPTS)) and "auto" in directory.read_text(script):
        bootstrap = directory.format_script_call(script, "NOCONFIGURE=1 ")
        yield directory.create_build("autotools", bootstrap, "./configure", MAKE_COMMAND)


def _set_foreign_strictness(tree: Tree, steps: Steps, build: Build) -> Steps:
    if not re.search(r"required file '\./(NEWS|README|AUTHORS|ChangeLog|COPYING)' not found", build.log):
        return steps
    return replace_in_scripts(steps, r"\bautoreconf ", "AUTOMAKE='automake --foreign' autoreconf ")


def _disable_optional_targets(tree: Tree, steps: Steps, build: Build) -> Steps:
    features = optional_targets.find_option_names(tree, r"AC_ARG_ENABLE\(\[?([\w-]+)", "configure.ac", "configure.in")
    libraries = optional_targets.find_option_names(tree, r"AC_ARG_WITH\(\[?(system-[\w-]+)", "configure.ac")
    options = [f" --disable-{name}" for name in features if optional_targets.NAME_PATTERN.search(name)]
    options += [f" --with-{name}" for name in libraries]
    return replace_in_scripts(steps, r"(?<=/)configure\b(?![./])", rf"\g<0>{''.join(options)}")


WORKAROUNDS = (
    Workaround("Automake runs with --foreign, so GNU's standard files are optional.", _set_foreign_strictness),
    optional_targets.create_workaround(_disable_optional_targets),
)
