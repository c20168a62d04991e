"""The .NET SDK: MSBuild and NuGet."""

import json
import re
from collections.abc import Iterator, Sequence
from shlex import quote
from xml.etree import ElementTree

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory
from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.dependencies import Dependency, Formatter, LockfileUpdate, ScriptRunner
from compile_fix.build_systems.package_manager import PackageManager, create_lockfile_update, find_first_path
from compile_fix.build_traits import BuildTraits, Shim
from compile_fix.records import DiagnosticKind, Step

_LOCATION = r"(?:(?P<file>[^:(]*\.\w+)(?:\((?P<line>\d{1,9}),\d+\))?|\w+) ?: error "
_MESSAGE = r": (?P<message>.+?)(?: \[[^\]]+\])?$"


class Dotnet(PackageManager):
    name = "dotnet"
    display_name = ".NET"
    manifest_globs = ("*.csproj", "*.fsproj", "*.sln", "*.slnx", "Directory.*.props", "Directory.Build.targets")
    lockfile_globs = ("packages.lock.json",)
    artifact_globs = ("*bin/Debug/*.dll", "*bin/Release/*.dll")
    programs = ("dotnet",)
    traits = BuildTraits(
        shims=(Shim(("dotnet",)),),
        driver_commands=("dotnet",),
        build_directory_markers=("project.assets.json",),
        intermediate_globs=("*obj/Debug/*", "*obj/Release/*"),
        # Build servers outlive the command, and hold its output stream open.
        env=(
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
            ("DOTNET_NOLOGO", "1"),
            ("MSBUILDDISABLENODEREUSE", "1"),
            ("UseSharedCompilation", "false"),
        ),
    )
    formatters = (Formatter("dotnet format", (".cs",), "dotnet format --no-restore; :"),)  # formats every file
    log_triggers = (": error (?:NU|MSB|NETSDK)",)
    test_failure_patterns = ("Failed! +- Failed:", "Test Run Failed")
    network_failure_patterns = ("Unable to load the service index",)
    error_rules = (
        (rf"{_LOCATION}(?P<code>NU1004){_MESSAGE}", DiagnosticKind.STALE_LOCKFILE),
        (
            rf"{_LOCATION}(?P<code>NU110[123])(?=: Unable to find .*?package (?P<symbol>[\w.]*\w)){_MESSAGE}",
            DiagnosticKind.MISSING_DEPENDENCY,
        ),
        (rf"{_LOCATION}(?P<code>NETSDK1045){_MESSAGE}", DiagnosticKind.LANGUAGE_LEVEL),
        (rf"{_LOCATION}(?P<code>MSB3202|MSB3030){_MESSAGE}", DiagnosticKind.MISSING_FILE),
        (rf"{_LOCATION}(?P<code>MSB3073|MSB6006|MSB8066){_MESSAGE}", DiagnosticKind.COMMAND_FAILED),
        (rf"{_LOCATION}(?P<code>(?:NU|MSB|NETSDK)\d+){_MESSAGE}", DiagnosticKind.BUILD_CONFIG),
    )
    command_rules = (
        (r"dotnet nuget push", CommandKind.PUBLISH),
        (r"dotnet (restore|tool|workload|nuget) ", CommandKind.INSTALL),
        (r"dotnet (format|csharpier) ", CommandKind.LINT),
        (r"dotnet (test|run) .*--no-build ", CommandKind.TEST),
        (r"dotnet (test|run) ", CommandKind.CHECK),
        (r"dotnet (build|msbuild|pack|publish) ", CommandKind.COMPILE),
    )

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if project := _select_project(directory):
            yield directory.create_build(self.name, f"dotnet build {project} -p:RestoreLockedMode=true")

    def get_fetch_step(self, directory: SourceDirectory) -> Step | None:
        project = _select_project(directory)
        return self.create_fetch_step(directory, f"dotnet restore {project}") if project else None

    def get_lockfile_update_step(self, directory: SourceDirectory, names: Sequence[str]) -> LockfileUpdate | None:
        if not (project := _select_project(directory)):
            return None
        script = f"dotnet restore {project} --force-evaluate -p:RestoreLockedMode=false"
        return create_lockfile_update(directory, script, "packages.lock.json", "*/packages.lock.json")

    def read_versions(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        if name == "packages.lock.json":
            for packages in json.loads(text)["dependencies"].values():
                yield from ((key, package["resolved"]) for key, package in packages.items() if "resolved" in package)
            return
        project = ElementTree.fromstring(text)
        for node in (*project.iterfind(".//{*}PackageReference"), *project.iterfind(".//{*}PackageVersion")):
            if package := node.get("Include") or node.get("Update"):
                yield package, node.get("Version") or node.findtext("{*}Version", "")

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        """A package has no source, so its XML documentation is preferred to its directory."""
        directory = f'"${{NUGET_PACKAGES:-$HOME/.nuget/packages}}"/{quote(dependency.name.lower())}'
        versions = f"{directory}/{quote(dependency.version.lower() or '-')}", f"{directory}/*"
        return find_first_path(run_script, *(f"{path}{file}" for path in versions for file in ("/lib/*/*.xml", "")))


def _select_project(directory: SourceDirectory) -> str:
    """Return the quoted name of the solution or project, or "". A solution of only C++ projects needs Windows."""
    names = sorted(directory.names)
    solution_names = (name for name in names if name.endswith((".sln", ".slnx")))
    solutions = (name for name in solution_names if re.search(r"\.[cf]sproj", directory.read_text(name)))
    name = next(solutions, "") or next((name for name in names if name.endswith((".csproj", ".fsproj"))), "")
    return name and quote(f"./{name}")
