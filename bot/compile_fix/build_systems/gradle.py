"""Gradle."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from shlex import quote

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory
from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.dependencies import Dependency, LockfileUpdate, ScriptRunner
from compile_fix.analysis.log import LogLine
from compile_fix.build_systems import package_manager
from compile_fix.build_systems.package_manager import PackageManager, create_lockfile_update, find_first_path
from compile_fix.build_traits import BuildTraits, CacheTraits, Shim
from compile_fix.records import Diagnostic, DiagnosticKind, Step

_BUILD_FILES = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
_GRADLE = r"gradlew?(?:\.bat)? (?:.* )?(?:\S*:)?"  # up to a task's name
_COORDINATES = r"(?P<symbol>[\w.-]+:[\w.-]+)"
_DEPENDENCY_PATTERN = re.compile(
    rf"""(?m)(?:^|["']){_COORDINATES}:(?:([\w.+-]+)["'=]|\$\{{?(?:\w+\.)*(?:\w+[(\[]["'])?(\w+))"""
)
# An assignment in Groovy, in Kotlin or in gradle.properties.
_VARIABLE_PATTERN = re.compile(r"""(\w+)(?:["']\]|: String)? *(?:=|by extra\() *["']?(\d+\.[\w.+-]+)""")
# Runs a closure as a task of every project.
_TASK_SCRIPT = """init_script=$(mktemp --suffix=.gradle)
cat >"$init_script" <<'END'
allprojects {{ project -> project.tasks.register('resolveFiles') {{ doLast {{ {action} }} }} }}
END
{program} --no-daemon -q -Dorg.gradle.configuration-cache=false -I "$init_script" resolveFiles"""
# No built-in task resolves every configuration of every project.
_RESOLVE_ACTION = """project.configurations.findAll { it.canBeResolved }.each {
    it.incoming.artifactView { lenient(true) }.files.files
}"""
# A build downloads no sources, and does not copy a file repository's jars to the cache.
_LOCATE_ACTION = """[':sources@jar', '@jar'].each { suffix ->
    project.configurations.detachedConfiguration(project.dependencies.create(System.getenv('MODULE') + suffix))
        .incoming.artifactView { lenient(true) }.files.each { println it }
}"""


class Gradle(PackageManager):
    name = "gradle"
    display_name = "Gradle"
    manifest_globs = ("*.gradle", "*.gradle.kts", "*.versions.toml", "gradle.properties")
    lockfile_globs = ("gradle.lockfile",)
    artifact_globs = ("*build/libs/*.[jw]ar", "*build/outputs/*.apk", "*build/outputs/*.aar")
    programs = ("gradlew?",)
    tools_with_output = ("gradle",)
    traits = BuildTraits(
        shims=(Shim(("gradle",)),),
        # A task can read a file that it does not declare, but compilation tasks declare their sources.
        cache=CacheTraits(
            'echo "${GRADLE_USER_HOME:-$HOME/.gradle}/caches/build-cache-1"',
            lambda changes: changes.modifies_only(".java", ".kt"),
        ),
        driver_commands=("gradle",),
        intermediate_globs=(".gradle/*", "*/.gradle/*", "*build/classes/*", "*build/tmp/*"),
        env=(("GRADLE_OPTS", "-Dorg.gradle.continue=true -Dorg.gradle.caching=true"),),
    )
    log_triggers = (
        "Could not find ",
        r"'(?<= ')(?:(?<=for task ')|(?<=(?:uild|ings) file ')|(?<=Resolved ')|(?<=not resolve ')|(?<= project '))",
    )
    test_failure_patterns = ("There were failing tests", r"\d+ tests? completed, \d+ failed")
    network_failure_patterns = ("Could not (?:GET|HEAD) 'http",)
    error_rules = (
        (
            rf"[\s>-]*(?P<message>(?:Resolved|Did not resolve) '{_COORDINATES}:.* (?:lock state|forced.*))",
            DiagnosticKind.STALE_LOCKFILE,
        ),
        (rf"[\s>]*(?P<message>Could not find {_COORDINATES}:[\w.-]*\w)\.$", DiagnosticKind.MISSING_DEPENDENCY),
        (
            r"(?P<message>(?:Build|Settings) file) '(?P<file>[^']+)' line: (?P<line>\d{1,9})",
            DiagnosticKind.BUILD_CONFIG,
        ),
        (r"(?P<message>A problem occurred configuring .*project '.+)", DiagnosticKind.BUILD_CONFIG),
        (r"(?P<message>Execution failed for task '(?P<symbol>[^']+)')", DiagnosticKind.COMMAND_FAILED),
    )
    command_rules = (
        (rf"{_GRADLE}(publish(?!ToMavenLocal)|upload)", CommandKind.PUBLISH),
        (rf"(?=.* (-x|--exclude-task) (test|check) ){_GRADLE}build ", CommandKind.COMPILE),
        (rf"{_GRADLE}build ", CommandKind.COMPILE | CommandKind.TEST),
        (rf"{_GRADLE}(check|test(?!Classes)\w*|\w+Tests?) ", CommandKind.CHECK),
        (rf"{_GRADLE}(assemble|compile|bundle|installDist|publishToMavenLocal)", CommandKind.COMPILE),
        (rf"{_GRADLE}\w*([jJ]ar|[cC]lasses) ", CommandKind.COMPILE),
        (rf"{_GRADLE}(spotless|ktlint|detekt|lint|checkstyle)", CommandKind.LINT),
        (_GRADLE, CommandKind.NONE),
    )

    def parse_diagnostic(self, line: LogLine) -> Diagnostic | None:
        """The description of an error in a build file follows its location, under "What went wrong"."""
        error = super().parse_diagnostic(line)
        if error and error.kind is DiagnosticKind.BUILD_CONFIG:
            description = error.text.partition("What went wrong:\n")[2].partition("\n\n")[0]
            return error.replace(message=" ".join(description.split()) or error.message)
        return error

    def has_only_test_failures(self, log: str) -> bool:
        failed_task_count = log.count("Execution failed for task")
        return 0 < failed_task_count == log.count("There were failing tests")

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if directory.find_first(*_BUILD_FILES):
            yield directory.create_build(self.name, f"{_select_program(directory)} --no-daemon assemble")

    def get_fetch_step(self, directory: SourceDirectory) -> Step | None:
        if not directory.find_first(*_BUILD_FILES):
            return None
        return self.create_fetch_step(directory, _format_resolve_script(directory))

    def get_lockfile_update_step(self, directory: SourceDirectory, names: Sequence[str]) -> LockfileUpdate | None:
        if not (names and directory.find_first("settings.gradle", "settings.gradle.kts", "gradlew")):
            return None
        script = f"{_format_resolve_script(directory)} --update-locks {quote(','.join(names))}"
        return create_lockfile_update(directory, script, "gradle.lockfile", "*/gradle.lockfile")

    def read_versions(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        if not name.endswith(".toml"):
            variables = self.parse_version_variables(text)
            for coordinates, literal, variable in _DEPENDENCY_PATTERN.findall(text):
                yield coordinates, literal or variables.get(f"${{{variable}}}", f"${{{variable}}}")
            return
        catalog = tomllib.loads(text)
        for library in catalog.get("libraries", {}).values():
            if isinstance(library, str):
                group, artifact, version, *_ = [*library.split(":"), ""]
                yield f"{group}:{artifact}", version
                continue
            version = library.get("version", "")
            if isinstance(version, dict) and "ref" in version:
                version = catalog["versions"][version["ref"]]
            if isinstance(version, dict):
                version = version.get("strictly") or version.get("require") or version.get("prefer", "")
            yield library.get("module") or f"{library['group']}:{library['name']}", version

    def parse_version_variables(self, text: str) -> dict[str, str]:
        return {f"${{{name}}}": value for name, value in _VARIABLE_PATTERN.findall(text)}

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        version = quote(dependency.version) if dependency.version else "*"
        cache = '"${GRADLE_USER_HOME:-$HOME/.gradle}"/caches/modules-2/files-2.1'
        directory = f"{cache}/{quote(dependency.name.replace(':', '/'))}/{version}/*"
        program = f"MODULE={quote(':'.join(dependency))} {package_manager.format_wrapper_call('gradlew', 'gradle')}"
        paths = re.findall(r"(?m)^/.+\.jar$", run_script(_TASK_SCRIPT.format(program=program, action=_LOCATE_ACTION)))
        return paths[0] if paths else find_first_path(run_script, f"{directory}/*-sources.jar", f"{directory}/*.[ja]ar")


def _format_resolve_script(directory: SourceDirectory) -> str:
    return _TASK_SCRIPT.format(program=_select_program(directory), action=_RESOLVE_ACTION)


def _select_program(directory: SourceDirectory) -> str:
    return directory.format_script_call("gradlew") if "gradlew" in directory.names else "gradle"
