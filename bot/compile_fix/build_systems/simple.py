"""Build tools whose steps are detected, but whose files and messages are not parsed."""

from collections.abc import Iterator
from shlex import quote

from compile_fix.analysis.build_steps import PARALLEL_JOBS_OPTION, DetectedBuild, SourceDirectory
from compile_fix.analysis.commands import CommandKind
from compile_fix.build_systems.make.steps import MAKE_COMMAND
from compile_fix.build_traits import BuildTraits
from compile_fix.protocols import BuildSystem

COMMAND_BY_MANIFEST = {
    "build.zig": "zig build",
    "Package.swift": "swift build",
    "build.sbt": "sbt compile",
    "dune-project": "dune build",
    "cabal.project": "cabal build all",
    "gleam.toml": "gleam build",
}


class SCons(BuildSystem):
    name = "scons"
    display_name = "SCons"
    command_rules = (("scons ", CommandKind.COMPILE),)
    documented_command_rules = (("scons", CommandKind.COMPILE),)

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if "SConstruct" in directory.names:
            yield directory.create_build(self.name, f"scons {PARALLEL_JOBS_OPTION}")


class Waf(BuildSystem):
    name = "waf"
    display_name = "waf"
    command_rules = (("waf ", CommandKind.COMPILE),)

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if {"waf", "wscript"} <= directory.names:
            yield directory.create_build(self.name, "python3 waf configure", "python3 waf build")


class QMake(BuildSystem):
    name = "qmake"
    display_name = "qmake"
    command_rules = ((r"qmake\S* ", CommandKind.CONFIGURE),)

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if projects := [name for name in directory.names if name.endswith(".pro") and not name.startswith(".")]:
            yield directory.create_build(self.name, f"qmake6 {quote(min(projects))}", MAKE_COMMAND)


class IMake(BuildSystem):
    name = "imake"
    display_name = "imake"
    command_rules = (("xmkmf ", CommandKind.CONFIGURE),)

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if "Imakefile" in directory.names:
            yield directory.create_build(self.name, "xmkmf -a", MAKE_COMMAND)


class OtherTool(BuildSystem):
    """The standard build tools of languages that `generic` serves, which also classifies their commands."""

    name = "other"
    display_name = "Zig, Swift, sbt, Dune, Cabal, Gleam"
    requires_artifacts = False
    traits = BuildTraits(intermediate_globs=("*.zig-cache/*",))
    programs = tuple(command.split()[0] for command in COMMAND_BY_MANIFEST.values())

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if manifest := directory.find_first(*COMMAND_BY_MANIFEST):
            yield directory.create_build(self.name, COMMAND_BY_MANIFEST[manifest])


class BuildScript(BuildSystem):
    name = "script"
    display_name = "build script"

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if script := directory.find_first("build.sh", "make.sh", "compile.sh"):
            yield directory.create_build(self.name, directory.format_script_call(script), is_script=True)
