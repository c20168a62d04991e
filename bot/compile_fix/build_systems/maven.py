"""Maven."""

import re
from collections.abc import Iterator
from shlex import quote
from xml.etree import ElementTree

from compile_fix.analysis.build_steps import DetectedBuild, SourceDirectory
from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.dependencies import Dependency, ScriptRunner
from compile_fix.build_systems.package_manager import PackageManager, find_first_path, format_wrapper_call
from compile_fix.build_traits import BuildTraits, Shim
from compile_fix.records import DiagnosticKind, Step

_MAVEN = r"(?:mvnw?|mvnd)(?:\.cmd)?"
_GET_ARGUMENTS = "-B -q -N org.apache.maven.plugins:maven-dependency-plugin:get -Dtransitive=false"
# Plugins download their own dependencies only when they run, and Surefire only when it finds a test class. So the
# sources, which may not compile, are replaced by one empty test class in each module.
_FETCH_SCRIPT = """find . -type d -regex '.*/src/\\(main/java\\|main/kotlin\\|test\\)' -prune -exec rm -r {{}} +
find . -name pom.xml | while read -r pom; do
    mkdir -p "${{pom%/*}}/src/test/java"
    echo 'public class FetchTest {{}}' >"${{pom%/*}}/src/test/java/FetchTest.java"
done
{program} -B -q --fail-never -Dmaven.test.failure.ignore verify"""


class Maven(PackageManager):
    name = "maven"
    display_name = "Maven"
    manifest_globs = ("pom.xml",)
    artifact_globs = ("*target/*.[jw]ar",)
    programs = ("mvnw?",)
    tools_with_output = ("maven",)
    traits = BuildTraits(
        shims=(Shim(("mvn",)),),
        driver_commands=("mvn",),
        intermediate_globs=("*target/classes/*", "*target/test-classes/*", "*target/maven-status/*"),
        env=(("MAVEN_ARGS", "--fail-at-end"),),
    )
    log_triggers = (r"\[ERROR\] ", r"\[FATAL\] ")
    test_failure_patterns = ("There are test failures", r"Tests run: \d+, Failures: (?:[1-9]|0, Errors: [1-9])")
    network_failure_patterns = ("Could not transfer (?:artifact|metadata)", "UnknownHostException")
    error_rules = (
        (
            r"\[ERROR\] .*?(?P<message>(?:Could not find artifact|could not be resolved:) "
            r"(?P<symbol>[\w.-]+:[\w.-]+):[^\s,]+)",
            DiagnosticKind.MISSING_DEPENDENCY,
        ),
        (
            r"\[ERROR\] .*?(?P<message>(?:invalid (?:target|source) release:|release version) \d+.*?)(?: ->.*)?$",
            DiagnosticKind.LANGUAGE_LEVEL,
        ),
        (
            r"\[(?:ERROR|FATAL)\] (?P<message>[^\[\s].*?) @ (?:.*, )?line (?P<line>\d{1,9}), column \d+$",
            DiagnosticKind.BUILD_CONFIG,
        ),
        (r"\[ERROR\] (?P<message>Child module \S+ of \S+ does not exist)", DiagnosticKind.MISSING_FILE),
        (r"\[ERROR\] (?P<message>Failed to execute goal .*?)(?: -> \[Help \d\])?$", DiagnosticKind.COMMAND_FAILED),
    )
    command_rules = (
        (rf"{_MAVEN} (.* )?(deploy|release:\S+) ", CommandKind.PUBLISH),
        (
            rf"{_MAVEN} (?=.*-D(skipTests|maven\.test\.skip)(=true)? )(.* )?(test|package|verify|install) ",
            CommandKind.COMPILE,
        ),
        (rf"{_MAVEN} (.* )?test ", CommandKind.CHECK),
        (rf"{_MAVEN} (.* )?(package|verify|install) ", CommandKind.COMPILE | CommandKind.TEST),
        (rf"{_MAVEN} (.* )?(test-)?compile ", CommandKind.COMPILE),
        (rf"{_MAVEN} (.* )?(spotless|checkstyle|pmd|spotbugs|fmt|ktlint|formatter):", CommandKind.LINT),
        (rf"{_MAVEN} (.* )?dependency:", CommandKind.INSTALL),
        (rf"{_MAVEN} (-\S+ )*$", CommandKind.COMPILE | CommandKind.TEST),  # the project's `defaultGoal`
        (rf"{_MAVEN} ", CommandKind.NONE),
    )

    def has_only_test_failures(self, log: str) -> bool:
        """Maven skips the modules that depend on a failed one, so those may not compile."""
        return "There are test failures" in log and not re.search(r"\. \S*SKIPPED", log)

    def detect_build_steps(self, directory: SourceDirectory) -> Iterator[DetectedBuild]:
        if "pom.xml" in directory.names:
            yield directory.create_build(self.name, f"{_select_program(directory)} -B -DskipTests package")

    def get_fetch_step(self, directory: SourceDirectory) -> Step | None:
        if "pom.xml" not in directory.names:
            return None
        return self.create_fetch_step(directory, _FETCH_SCRIPT.format(program=_select_program(directory)))

    def restrict_fetch_step(self, step: Step, commands: str) -> Step:
        """The phases after `test-compile` need many more plugins, and start a JVM for each module."""
        has_later_phase = re.search(rf"{_MAVEN} (.*\\\n)*.*\b(test|package|verify|install)\b(?!-compile)", commands)
        return step if has_later_phase else step.replace(script=step.script.removesuffix("verify") + "test-compile")

    def read_versions(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        project = ElementTree.fromstring(text)
        variables = self.parse_version_variables(text)
        for path in ("{*}parent", ".//{*}dependency", ".//{*}plugin"):
            for node in project.iterfind(path):
                group = node.findtext("{*}groupId", "org.apache.maven.plugins")
                version = node.findtext("{*}version", "")
                version = re.sub(r"\$\{.+?\}", lambda match: variables.get(match[0], match[0]), version)
                yield f"{group}:{node.findtext('{*}artifactId')}", version

    def parse_version_variables(self, text: str) -> dict[str, str]:
        section = "".join(re.findall(r"(?s)<properties>(.*?)</properties>", re.sub(r"(?s)<!--.*?-->", "", text)))
        return {f"${{{name}}}": value.strip() for name, value in re.findall(r"<([\w.-]+)>([^<]*)</", section)}

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        group, _, artifact = dependency.name.partition(":")
        version = quote(dependency.version) if dependency.version else "*"
        directory = f"~/.m2/repository/{quote(group.replace('.', '/'))}/{quote(artifact)}/{version}"
        artifact_option = quote(f"-Dartifact={dependency.name}:{dependency.version}:jar:sources")  # no build needs them
        run_script(f"{format_wrapper_call('mvnw', 'mvn')} {_GET_ARGUMENTS} {artifact_option}")
        return find_first_path(run_script, f"{directory}/*-sources.jar", f"{directory}/*.jar")


def _select_program(directory: SourceDirectory) -> str:
    return directory.format_script_call("mvnw") if "mvnw" in directory.names else "mvn"
