from pathlib import Path

import pytest

from compile_fix.diagnostics import parse_log
from tests.conftest import require
from tests.support.compilers import collect_errors, find_error, list_note_messages, run_compiler

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
PATH = "src/main/java/demo/Main.java"
SOURCE = """
    package demo;

    class Main {
        static int add(int a, int b) { return a + b; }
        void run() {
            List<String> names; // expect: unresolved_name List
            first(); second(); // expect: unresolved_name first, expect: unresolved_name second
            add(1); // expect: signature_mismatch add
            String text = 1; // expect: type_mismatch
            Object unit = ChronoUnit.DAYS.name(); // expect: unresolved_name ChronoUnit
            org.absent.Type value; // expect: unresolved_import org.absent
        }
    }
"""
RAW_TYPES = """
    package demo;

    class Main {
        java.util.List first; // expect: lint
        java.util.Set second; // expect: lint
    }
"""


def create_maven_project(option):
    """Debian's repository has the plugins, so Maven needs no network."""
    plugins = MAVEN_REPOSITORY / "org/apache/maven/plugins/maven-compiler-plugin"
    require(plugins.is_dir(), "needs libmaven-compiler-plugin-java")
    version = max((path.name for path in plugins.glob("[0-9]*")), key=lambda name: list(map(int, name.split("."))))
    arguments = "".join(f"<arg>{word}</arg>" for word in option.split())
    files = {
        "settings.xml": f"<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf>"
        f"<url>{MAVEN_REPOSITORY.as_uri()}</url></mirror></mirrors></settings>",
        "pom.xml": f"""<project><modelVersion>4.0.0</modelVersion>
            <groupId>demo</groupId><artifactId>demo</artifactId><version>1</version>
            <build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><version>{version}</version>
            <configuration><release>17</release><showWarnings>true</showWarnings>
            <compilerArgs>{arguments}</compilerArgs></configuration></plugin></plugins></build></project>""",
    }
    return files, "mvn -B -s settings.xml -Dmaven.repo.local=repository compiler:compile"


def create_gradle_project(option):
    script = f"plugins {{ id 'java' }}\ncompileJava.options.compilerArgs = {option.split()}\n"
    return {"build.gradle": script, "settings.gradle": ""}, "gradle --offline --no-daemon compileJava"


def create_javac_project(option):
    return {}, f"javac {option} {PATH}"


@pytest.mark.parametrize("create_project", [create_javac_project, create_maven_project, create_gradle_project])
def test_each_error_is_reported_once_with_its_column_and_notes(tmp_path, create_project):
    files, command = create_project("-g")
    errors = collect_errors(tmp_path, {**files, PATH: SOURCE}, command)
    missing = find_error(errors, "List")
    assert (missing.column, missing.message) == (9, "cannot find symbol: class List")
    assert list_note_messages(find_error(errors, "add"))[:2] == ["required: int,int", "found: int"]


@pytest.mark.parametrize("create_project", [create_javac_project, create_maven_project])
def test_warnings_are_errors_with_werror(tmp_path, create_project):
    files, command = create_project("-Xlint:rawtypes -Werror")
    collect_errors(tmp_path, {**files, PATH: RAW_TYPES}, command)


def test_warnings_of_an_earlier_compilation_are_not_errors(tmp_path):
    files = {PATH: RAW_TYPES, "Other.java": "class Other { java.util.Map map; }"}
    log = run_compiler(tmp_path, files, f"javac -Xlint:rawtypes {PATH}; javac -Xlint:rawtypes -Werror Other.java")
    assert [(error.file, error.code) for error in parse_log(log)] == [("Other.java", "rawtypes")]
