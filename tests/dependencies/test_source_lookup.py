"""Each package manager installs a library from a local repository, and the first request shows its new API."""

import json
import os
import shutil
import subprocess

import pytest

from tests.conftest import require, require_tools
from tests.support import commit_files, create_repository, run_git, write_files
from tests.support.models import ScriptedModel
from tests.support.projects import fix_repository

HEADERS = {
    "1.0.0": "/** Takes seconds. */\nint pause_for(int duration);\n",
    "2.0.0": "/** Takes milliseconds. */\nint hold_for(int duration);\n",
}
MAIN = {"main.c": '#include "ticker.h"\nint wait_briefly(void) { return pause_for(2); }\n'}
COMPILE = "cc -Werror=implicit-function-declaration -c main.c"


def get_dependencies_section(repo, build):
    solver = ScriptedModel("No fix.", "No fix.")
    result = fix_repository(repo, solver, build=build, without={"fixers", "search", "discussion"})
    assert solver.requests, result.message
    return solver.requests[0].text.partition("Dependencies")[2]


def assert_shows_new_header(section, *, has_old_version=True):
    new, _, old = section.partition("== @old/")
    assert "Takes milliseconds" in new and "int hold_for(int duration)" in new
    assert ("Takes seconds" in old) == bool(old) == has_old_version


def create_library(directory):
    for version, header in HEADERS.items():
        commit_files(directory, {"ticker.h": header})
        run_git(directory, "tag", version)
    return directory


def skip_unless_installed(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}, which CI does not install")


def skip_unless_slow_tests():
    if not os.environ.get("SLOW_TESTS"):
        pytest.skip("runs a slow build tool several times; set SLOW_TESTS=1")


def test_fetch_content(tmp_path):
    require_tools("cmake")
    script = """cmake_minimum_required(VERSION 3.25)
project(app NONE)
include(FetchContent)
FetchContent_Declare(Ticker GIT_REPOSITORY {} GIT_TAG {})
FetchContent_MakeAvailable(Ticker)
"""
    library = create_library(tmp_path / "ticker")
    commits = (MAIN | {"CMakeLists.txt": script.format(library, version)} for version in HEADERS)
    repo = create_repository(tmp_path / "app", *commits)
    assert_shows_new_header(get_dependencies_section(repo, f"cmake -B out/ci && {COMPILE} -Iout/ci/_deps/ticker-src"))


def test_submodule(tmp_path):
    repo, library = create_repository(tmp_path / "app", MAIN), create_library(tmp_path / "ticker")
    run_git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "extern/ticker")
    for version in HEADERS:
        run_git(repo / "extern/ticker", "checkout", version)
        commit_files(repo, {})
    assert_shows_new_header(get_dependencies_section(repo, f"{COMPILE} -Iextern/ticker"))


def test_conan_among_other_versions_and_similar_names(tmp_path):
    skip_unless_installed("conan")
    recipe = """from conan import ConanFile
from conan.tools.files import copy

class Library(ConanFile):
    package_type = "header-library"
    exports_sources = "*.h"

    def package(self):
        copy(self, "*.h", self.source_folder, f"{self.package_folder}/include")
"""
    build = "conan profile detect"
    for name, version in (("ticker", "2.0.0"), ("ticker", "1.0.0"), ("tickets", "1.0.0")):
        library = write_files(tmp_path / version, {"conanfile.py": recipe, "ticker.h": HEADERS[version]})
        build += f" && conan export-pkg {library} --name {name} --version {version} -nr"
    build += f" && conan install . -nr -of out -d direct_deploy && {COMPILE} -Iout/direct_deploy/ticker/include"
    commits = (MAIN | {"conanfile.txt": f"[requires]\nticker/{version}\n"} for version in HEADERS)
    assert_shows_new_header(get_dependencies_section(create_repository(tmp_path / "app", *commits), build))


@pytest.mark.parametrize("key", ["version", "baseline"])
def test_vcpkg(tmp_path, key):
    skip_unless_installed("vcpkg")
    port = {
        "vcpkg.json": json.dumps({"name": "ticker", "version": "2.0.0"}),
        "ticker.h": HEADERS["2.0.0"],
        "portfile.cmake": 'file(INSTALL "${CURRENT_PORT_DIR}/ticker.h" DESTINATION "${CURRENT_PACKAGES_DIR}/include")',
    }
    ports = write_files(tmp_path / "ports/ticker", port).parent
    registry = {"kind": "filesystem", "path": str(ports)}
    commits = (
        MAIN
        | {
            "vcpkg.json": json.dumps(
                {"dependencies": [{"name": "ticker", "version>=": version} if key == "version" else "ticker"]}
            ),
            "vcpkg-configuration.json": json.dumps(
                {"default-registry": registry | {"baseline": version if key == "baseline" else "default"}}
            ),
        }
        for version in HEADERS
    )
    options = f"--overlay-ports={ports} --binarysource=clear --clean-after-build --disable-metrics"
    install = f"VCPKG_ROOT={os.environ['VCPKG_ROOT']} VCPKG_FORCE_SYSTEM_BINARIES=1 vcpkg install {options}"
    build = f"{install} && {COMPILE} -I vcpkg_installed/*-linux/include"
    section = get_dependencies_section(create_repository(tmp_path / "app", *commits), build)
    assert_shows_new_header(section, has_old_version=False)  # an overlay port has one version


def test_gradle_downloads_the_sources(tmp_path):
    require(shutil.which("gradle"), "needs gradle")
    skip_unless_slow_tests()
    for version, method, unit in (("1.0.0", "pauseFor", "seconds"), ("2.0.0", "holdFor", "milliseconds")):
        source = f"package acme;\npublic class Ticker {{\n/** Takes {unit}. */\n"
        source += f"public static void {method}(int duration) {{}}\n}}\n"
        pom = f"<project><groupId>acme</groupId><artifactId>ticker</artifactId><version>{version}</version></project>"
        files = {"acme/Ticker.java": source, f"ticker-{version}.pom": pom}
        script = f"jar cf ticker-{version}-sources.jar acme && javac acme/*.java && jar cf ticker-{version}.jar acme"
        directory = write_files(tmp_path / f"maven/acme/ticker/{version}", files)
        subprocess.run(script, shell=True, cwd=directory, check=True)
    files = {
        "settings.gradle": "include 'app'\n",
        "app/src/main/java/Main.java": "class Main {\n    void run() { acme.Ticker.pauseFor(2); }\n}\n",
    }
    script = f"plugins {{ id 'java' }}\nrepositories {{ maven {{ url = uri('{tmp_path}/maven') }} }}\n"
    script += "dependencies { implementation 'acme:ticker:VERSION' }\n"
    commits = (files | {"app/build.gradle": script.replace("VERSION", version)} for version in HEADERS)
    section = get_dependencies_section(create_repository(tmp_path / "app", *commits), "gradle --no-daemon classes")
    assert "Takes milliseconds" in section and "holdFor(int duration)" in section and "Takes seconds" in section


def test_nuget(tmp_path):
    require(shutil.which("dotnet"), "needs dotnet")
    skip_unless_slow_tests()
    project = '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net10.0</TargetFramework>{}</Project>'
    sources = f'<packageSources><clear/><add key="local" value="{tmp_path}/feed"/></packageSources>'
    config = {"nuget.config": f"<configuration>{sources}</configuration>"}
    (tmp_path / "feed").mkdir()
    for version, method, unit in (("1.0.0", "PauseFor", "seconds"), ("2.0.0", "HoldFor", "milliseconds")):
        source = f"namespace Acme;\npublic class Ticker {{\n/// <summary>Takes {unit}.</summary>\n"
        source += f"public static void {method}(int duration) {{}}\n}}\n"
        settings = "<GenerateDocumentationFile>true</GenerateDocumentationFile></PropertyGroup>"
        files = config | {"Ticker.cs": source, "Acme.Ticker.csproj": project.format(settings)}
        command = ["dotnet", "pack", f"-p:Version={version}", "-o", tmp_path / "feed", "--disable-build-servers"]
        subprocess.run(command, cwd=write_files(tmp_path / version, files), check=True)
    files = config | {"Main.cs": "class App {\n    void Run() => Acme.Ticker.PauseFor(2);\n}\n"}
    reference = '</PropertyGroup><ItemGroup><PackageReference Include="Acme.Ticker" Version="{}"/></ItemGroup>'
    commits = (files | {"app.csproj": project.format(reference.format(version))} for version in HEADERS)
    section = get_dependencies_section(create_repository(tmp_path / "app", *commits), "dotnet build")
    assert "Takes milliseconds" in section and "HoldFor(Int32" in section and "Takes seconds" in section
