"""Runs each real package manager on a project whose one dependency is local."""

import fnmatch
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from compile_fix.analysis.build_steps import SourceDirectory
from compile_fix.analysis.dependencies import Dependency
from compile_fix.build_systems import npm
from compile_fix.diagnostics import classify_log, parse_log
from compile_fix.navigator.detection import add_fetch_steps
from compile_fix.records import DiagnosticKind, Environment, Recipe, Step
from compile_fix.registry import BUILD_SYSTEMS, FILE_TYPES
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.workspace.build_errors import has_only_test_failures
from compile_fix.workspace.trace import Trace
from tests.conftest import require
from tests.support import commit_files, create_repository, run_cli

SYSTEMS = {system.name: system for system in BUILD_SYSTEMS}


@dataclass
class Project:
    system: str
    files: dict
    lock_command: str
    change: dict  # adds the dependency to the manifest
    lockfile: str
    dependency: Dependency
    source_path: str = ""


def format_package(name, **fields):
    return json.dumps({"name": name, "version": "1.2.0", **fields})


CARGO_TOML = '[package]\nname = "{}"\nversion = "1.2.0"\nedition = "2021"\n'
GO_MOD = "module example.com/app\n\ngo 1.22\n\nreplace example.com/util => ./util\n"
SCRIPTS = {"build": "mkdir -p dist && cp main.js dist"}
NODE_FILES = {
    "package.json": format_package("app", scripts=SCRIPTS),
    "main.js": "",
    "util/package.json": format_package("util"),
}
NODE_CHANGE = {"package.json": format_package("app", scripts=SCRIPTS, dependencies={"util": "file:util"})}
CSPROJ = '<Project Sdk="Microsoft.NET.Sdk">'
CSPROJ += "<PropertyGroup><TargetFramework>net10.0</TargetFramework>{}</PropertyGroup>{}</Project>"
LOCKED = "<RestorePackagesWithLockFile>true</RestorePackagesWithLockFile><EnableDefaultItems>false</EnableDefaultItems>"
PYPROJECT = '[project]\nname = "{}"\nversion = "1.2.0"\nrequires-python = ">=3.10"\ndependencies = {}\n'
UV_BACKEND = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
GRADLE = "plugins {{ id 'java' }}\nrepositories {{ maven {{ url = 'repository' }} }}\n"
GRADLE += "dependencyLocking {{ lockAllConfigurations() }}\n{}"

PROJECTS = {
    "cargo": Project(
        "cargo",
        {
            "Cargo.toml": CARGO_TOML.format("app"),
            "src/main.rs": "fn main() {}\n",
            "util/Cargo.toml": CARGO_TOML.format("util"),
            "util/src/lib.rs": "",
        },
        "cargo generate-lockfile",
        {"Cargo.toml": CARGO_TOML.format("app") + '[dependencies]\nutil = { path = "util" }\n'},
        "Cargo.lock",
        Dependency("util", "1.2.0"),
        "util",
    ),
    "go": Project(
        "go_modules",
        {"go.mod": GO_MOD, "util/go.mod": "module example.com/util\n", "util/util.go": "package util\n"},
        "true",
        {"main.go": 'package main\n\nimport _ "example.com/util"\n\nfunc main() {}\n'},
        "go.mod",
        Dependency("example.com/util", "v0.0.0-00010101000000-000000000000"),
        "util",
    ),
    "npm": Project(
        "npm",
        NODE_FILES,
        "npm install --no-audit",
        NODE_CHANGE,
        "package.json",
        Dependency("util", "file:util"),
        "util",
    ),
    "pnpm": Project(
        "npm",
        NODE_FILES,
        "pnpm install",
        NODE_CHANGE,
        "package.json",
        Dependency("util", "file:util"),
        "node_modules/.pnpm/util@file+util/node_modules/util",
    ),
    "dotnet": Project(
        "dotnet",
        {
            "app.csproj": CSPROJ.format(LOCKED, ""),
            "util/util.csproj": CSPROJ.format("", ""),
            "nuget.config": "<configuration><packageSources><clear/></packageSources></configuration>",
        },
        "dotnet restore",
        {"app.csproj": CSPROJ.format(LOCKED, '<ItemGroup><ProjectReference Include="util/util.csproj"/></ItemGroup>')},
        "",
        None,
    ),
    "uv": Project(
        "uv",
        {
            "pyproject.toml": PYPROJECT.format("app", []) + UV_BACKEND,
            "src/app/__init__.py": "",
            "util/pyproject.toml": PYPROJECT.format("util", []) + UV_BACKEND,
            "util/src/util/__init__.py": "",
        },
        "uv lock",
        {
            "pyproject.toml": PYPROJECT.format("app", ["util"])
            + UV_BACKEND
            + '[tool.uv.sources]\nutil = { path = "util" }\n'
        },
        "uv.lock",
        Dependency("util", "1.2.0"),
        "site-packages/util",
    ),
    "gradle": Project(
        "gradle",
        {
            "settings.gradle": "",
            "build.gradle": GRADLE.format(""),
            "src/main/java/App.java": "class App {}\n",
            "repository/demo/util/1.2.0/util-1.2.0.pom": "<project><modelVersion>4.0.0</modelVersion>"
            "<groupId>demo</groupId>"
            "<artifactId>util</artifactId><version>1.2.0</version><packaging>pom</packaging></project>",
        },
        "printf 'empty=compileClasspath,runtimeClasspath\\n' >gradle.lockfile",
        {"build.gradle": GRADLE.format("dependencies { implementation 'demo:util:1.2.0' }\n")},
        "gradle.lockfile",
        Dependency("demo:util", "1.2.0"),
    ),
}
IGNORED = {".gitignore": "target\nnode_modules\ndist\nbuild\nobj\nbin\n.venv\n.gradle\n"}


def run_script(script, directory):
    return subprocess.run(
        ["sh", "-ec", script], cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@pytest.mark.parametrize("program", PROJECTS)
def test_a_stale_lockfile_is_reported_and_updated(tmp_path, program):
    require(shutil.which(program), f"needs {program}")
    if program == "gradle" and not os.environ.get("SLOW_TESTS"):
        pytest.skip("starts Gradle four times; set SLOW_TESTS=1")
    project = PROJECTS[program]
    system, root = SYSTEMS[project.system], create_repository(tmp_path, project.files | IGNORED)
    assert run_script(project.lock_command, root).returncode == 0
    commit_files(root, project.change)
    with Snapshot.from_directory(root) as snapshot:
        directory = SourceDirectory.from_tree(snapshot.create_tree(), ".")
        [build] = system.detect_build_steps(directory)
        script = "\n".join(build.scripts)

        fetch = run_script(system.get_fetch_step(directory).script, root)
        assert (fetch.returncode, run_script("git status --porcelain", root).stdout) == (0, ""), fetch.stdout
        log = run_script(script, root).stdout
        triage = classify_log(log)
        assert (triage.kind, {error.kind for error in triage.diagnostics}) == (
            "build",
            {DiagnosticKind.STALE_LOCKFILE},
        ), log
        update = system.get_lockfile_update_step(directory, [error.symbol for error in triage.diagnostics])

    result = run_script(f"{update.step.script}\n{script}", root)
    assert result.returncode == 0, result.stdout
    changed = run_script("git ls-files --modified --others --exclude-standard", root).stdout.split()
    assert changed and all(any(fnmatch.fnmatch(path, glob) for glob in update.output_globs) for path in changed)
    if project.dependency:
        assert project.dependency in system.parse_dependencies(project.lockfile, (root / project.lockfile).read_text())
    if project.source_path:
        path = system.find_dependency_source(project.dependency, lambda script: run_script(script, root).stdout)
        assert path.startswith(str(root)) and path.endswith(f"/{project.source_path}")


@pytest.mark.parametrize(
    ("program", "files", "artifacts"),
    [
        ("go", {"go.mod": GO_MOD, "main.go": "package main\n\nfunc main() {}\n"}, ["build/app"]),
        ("go", {"go.mod": GO_MOD, "library.go": "package library\n"}, []),
        ("npm", NODE_FILES | {"lib/tracked.js": ""}, ["dist/main.js"]),
    ],
)
def test_build_needs_no_options(tmp_path, program, files, artifacts):
    require(shutil.which(program), f"needs {program}")
    _, result = run_cli("build", create_repository(tmp_path, files), "--sandbox", "host")
    assert (result["outcome"], result["artifacts"]) == ("built", artifacts), result["message"]


@pytest.mark.parametrize("path", ["text.go", "text_test.go", "inner/text.go"])
def test_go_project_without_a_module_is_built_with_its_tests(tmp_path, path):
    require(shutil.which("go"), "needs go")
    files = {"doc_test.go": "package text\n", path: 'package text\n\nvar Title = strings.ToUpper("a")\n'}
    _, result = run_cli("fix", create_repository(tmp_path, files), "--sandbox", "host")
    assert path in result["message"]


def test_fetch_steps_are_added_after_setup_for_the_tools_that_the_recipe_runs(tmp_path):
    steps = (
        Step(script="install", name="toolchain", phase="setup"),
        Step(script="cargo build", name="build", path=("/rust",)),
    )
    recipe = Recipe(environment=Environment(kind="image"), steps=steps)
    with Snapshot.from_directory(create_repository(tmp_path, PROJECTS["cargo"].files | NODE_FILES)) as snapshot:
        recipe = add_fetch_steps(recipe, snapshot.create_tree())
        assert add_fetch_steps(recipe, snapshot.create_tree()) == recipe
    assert [step.name for step in recipe.steps] == ["toolchain", "fetch Cargo dependencies", "build"]
    assert (recipe.steps[1].phase, recipe.steps[1].path) == ("setup", ("/rust",))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "Cargo.toml",
            '[dependencies]\na = "1"\nb = { package = "c", version = "2" }\nd.workspace = true\n',
            {"a": "1", "c": "2"},
        ),
        (
            "go.mod",
            "require a.test/a v1.0.0\nrequire (\n\ta.test/b v2.0.0 // indirect\n)\nexclude a.test/c v1.0.0\n",
            {"a.test/a": "v1.0.0", "a.test/b": "v2.0.0"},
        ),
        (
            "package-lock.json",
            '{"packages": {"": {"version": "9"}, "node_modules/a/node_modules/@s/b": {"version": "2"}}}',
            {"@s/b": "2"},
        ),
        (
            "pnpm-lock.yaml",
            "packages:\n\n  '@s/a@1.0.0':\n    resolution: {}\n  b@2.0.0(c@3.0.0):\n",
            {"@s/a": "1.0.0", "b": "2.0.0"},
        ),
        (
            "yarn.lock",
            '"@s/a@^1", "@s/a@^1.1":\n  version "1.2.0"\n\n"b@npm:^2":\n  version: 2.0.0\n',
            {"@s/a": "1.2.0", "b": "2.0.0"},
        ),
        (
            "pom.xml",
            '<project xmlns="urn:pom"><properties><v>2</v></properties>'
            "<dependency><groupId>g</groupId><artifactId>a</artifactId><version>${v}</version></dependency></project>",
            {"g:a": "2"},
        ),
        (
            "libs.versions.toml",
            '[versions]\nv = "2"\n[libraries]\na = "g:a:1"\nb = { module = "g:b", version.ref = "v" }\n',
            {"g:a": "1", "g:b": "2"},
        ),
        ("build.gradle.kts", 'dependencies { implementation("g:a:1.0") }\n', {"g:a": "1.0"}),
        (
            "requirements.txt",
            "# pinned\n-r base.txt\nMy_Package[extra]==1.0 ; os_name == 'posix'\nb>=2\n",
            {"my-package": "1.0", "b": ">=2"},
        ),
        (
            "app.csproj",
            '<Project><ItemGroup><PackageReference Include="A" Version="1"/></ItemGroup></Project>',
            {"A": "1"},
        ),
        ("packages.lock.json", '{"dependencies": {"net10.0": {"A": {"resolved": "1"}, "util": {}}}}', {"A": "1"}),
    ],
)
def test_dependencies_are_parsed(name, text, expected):
    system = FILE_TYPES.find_build_system(name) or next(
        system for system in BUILD_SYSTEMS if name in system.lockfile_globs
    )
    for variant in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert dict(system.parse_dependencies(name, variant)) == expected
    assert system.parse_dependencies(name, "<<<<<<< {") == set()


@pytest.mark.parametrize(
    ("program", "files", "location"),
    [
        ("cargo", {"Cargo.toml": "[package\n"}, ("Cargo.toml", 1)),
        ("go", {"go.mod": "module a\nrequir b\n"}, ("go.mod", 2)),
    ],
)
def test_a_syntax_error_is_located_in_the_manifest(tmp_path, program, files, location):
    require(shutil.which(program), f"needs {program}")
    [error] = classify_log(run_script(f"{program} build", create_repository(tmp_path, files)).stdout).diagnostics
    assert (error.kind, error.file, error.line) == (DiagnosticKind.BUILD_CONFIG, *location)


MAVEN_TEST_FAILURE = "[ERROR] Failed to execute goal surefire:test on project core: There are test failures.\n"
GRADLE_TEST_FAILURE = "Execution failed for task ':test'.\n> There were failing tests. See the report\n"


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (MAVEN_TEST_FAILURE, True),
        ("[INFO] site ........ SKIPPED\n" + MAVEN_TEST_FAILURE, False),
        (GRADLE_TEST_FAILURE, True),
        (GRADLE_TEST_FAILURE + "Execution failed for task ':site:jar'.\n", False),
    ],
)
def test_failed_tests_are_no_build_failure_if_every_module_was_built(log, expected):
    assert has_only_test_failures(Trace(), parse_log(log), log) == expected


def test_a_mirrors_address_does_not_enter_an_npm_lockfile(tmp_path):
    require(shutil.which("npm"), "needs npm")
    mirror = "http://127.0.0.1:9/mirror/"
    update_command = f"""echo '"{mirror}util.tgz"' > lockfile"""
    script = npm._UPDATE_SCRIPT.format(program="npm", lockfile="lockfile", update_command=update_command)
    (tmp_path / "lockfile").touch()
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"npm_config_registry": mirror}, check=True)
    assert re.fullmatch(r'"https://[\w.]+/util\.tgz"\n', (tmp_path / "lockfile").read_text())
