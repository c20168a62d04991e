import json

import pytest

from compile_fix.build_systems.make.steps import MAKE_COMMAND
from compile_fix.navigator.detection import add_fetch_steps, detect_builds
from compile_fix.records import Environment, Recipe, Step
from compile_fix.snapshot.snapshot import Snapshot
from tests.support import create_repository

PROJECT = "project(demo C)\n"
RULE = "demo: demo.c\n\tcc -o demo demo.c\n"


def list_builds(tmp_path, files, start="."):
    with Snapshot.from_directory(create_repository(tmp_path, files)) as snapshot:
        return [(build.directory, *build.commands) for build in detect_builds(snapshot.create_tree(), start)]


@pytest.mark.parametrize(
    ("files", "directory", "command"),
    [
        ({"CMakeLists.txt": PROJECT, "Makefile": RULE}, ".", "cmake -S . -B build"),
        ({"CMakeLists.txt": PROJECT, "build/notes.txt": ""}, ".", "cmake -S . -B _build"),
        ({"CMakeLists.txt": PROJECT, "CMakePresets.json": "{broken"}, ".", "cmake -S . -B build"),
        ({"meson.build": "project('demo', 'c')\n"}, ".", "meson setup build"),
        ({"configure": "#!/bin/sh\n", "configure.ac": "", "Makefile": RULE}, ".", "chmod +x configure && ./configure"),
        ({"configure.in": "", "autogen.sh": "autoreconf\n"}, ".", "autoreconf -fi"),
        ({"bootstrap": "autoconf\n"}, ".", "chmod +x bootstrap && NOCONFIGURE=1 ./bootstrap"),
        ({"GNUmakefile": RULE}, ".", MAKE_COMMAND),
        ({"Makefile.win32": RULE, "Makefile.linux": RULE}, ".", f"{MAKE_COMMAND} -f Makefile.linux"),
        ({"Makefile": "help:\r\n\t@echo pick one\r\nlinux: demo\r\n"}, ".", f"{MAKE_COMMAND} linux"),
        ({"Makefile": "all:\n\tcc demo.c\nlinux: all\n"}, ".", MAKE_COMMAND),
        ({"unix/Makefile": "# make -f unix/Makefile\n" + RULE}, ".", f"{MAKE_COMMAND} -f unix/Makefile"),
        ({"doc/Makefile": RULE, "amiga/Makefile": RULE, "my code/Makefile": RULE}, "my code", MAKE_COMMAND),
        ({"build/cmake/CMakeLists.txt": PROJECT}, "build/cmake", "cmake -S . -B build"),
    ],
)
def test_first_detected_build(tmp_path, files, directory, command):
    assert list_builds(tmp_path, files)[0][:2] == (directory, command)


@pytest.mark.parametrize(
    ("path", "module", "build_count"),
    [("a_test.go", "net/http", 1), ("a_test.go", "a.org/b", 0), ("a_test.go", "app/util", 0), ("serve.go", "fmt", 0)],
)
def test_go_source_without_a_module_needs_tests_and_only_the_standard_library(tmp_path, path, module, build_count):
    files = {path: f'package main\n\nimport (\n\t"{module}"\n)\n', "util/util.go": "package util\n"}
    assert len(list_builds(tmp_path, files)) == build_count


def test_a_default_preset_for_this_platform_comes_first(tmp_path):
    presets = [{"name": "base", "hidden": True}, {"name": "windows-default"}, {"name": "default"}]
    files = {"CMakeLists.txt": PROJECT, "CMakePresets.json": "\ufeff" + json.dumps({"configurePresets": presets})}
    assert [build[1] for build in list_builds(tmp_path, files)] == [
        "cmake --preset default -B build",
        "cmake -S . -B build",
    ]


def test_a_subdirectory_of_an_outer_build_is_omitted(tmp_path):
    assert list_builds(tmp_path, {"Makefile": RULE, "lib/Makefile": RULE}) == [(".", MAKE_COMMAND)]


def test_a_subdirectory_builds_with_the_project_above_it(tmp_path):
    files = {"CMakeLists.txt": PROJECT, "lib/CMakeLists.txt": "add_library(a a.c)\n", "other/Makefile": RULE}
    assert [build[0] for build in list_builds(tmp_path, files, "lib")] == ["."]


def test_nothing_to_build(tmp_path):
    assert list_builds(tmp_path, {"README.md": "Recipes for soup.\n", "docs/Makefile": "html:\n"}) == []


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"setup.cfg": "[options]\npackages = find:\n[mypy]\nstrict = True\n"}, " ."),
        ({"pyproject.toml": "[tool.mypy]\nstrict = true\n[tool.setuptools]\npackages = ['demo']\n"}, " ."),
        ({"pyproject.toml": "[tool.mypy]\nexclude = [\n  'docs',\n]\nfiles = ['src']\n"}, ""),
        ({"mypy.ini": "[mypy]\n", "src/a.py": "", "tox.ini": "[testenv]\ncommands =\n  mypy src absent\n"}, " src"),
        ({"mypy.ini": "[mypy]\n", "tox.ini": "[testenv]\r\ncommands = mypy -p demo\r\n"}, " -p demo"),
        ({"mypy.ini": "[mypy]\n", "tox.ini": "[testenv]\ndeps =\n  mypy == 2.0\ncommands = mypy {posargs}\n"}, " ."),
    ],
)
def test_mypy_checks_the_paths_that_the_project_names(tmp_path, files, arguments):
    assert list_builds(tmp_path, files)[0][-1].endswith(f" mypy{arguments}")


def test_the_requirements_of_the_tests_are_installed_for_the_type_check(tmp_path):
    files = {
        "pyproject.toml": "[tool.mypy]\n[project.optional-dependencies]\ntest = ['hypothesis']\ndocs = ['sphinx']\n"
        "[dependency-groups]\ntyping = ['types-PyYAML', {include-group = 'test'}]\n",
        "tox.ini": "[testenv]\ndeps =\n  pytest>=8\n  py27: mock\n  {[base]deps}\n[testenv:lint]\ndeps = flake8\n",
        "test-requirements.txt": "",
    }
    install = ".venv/bin/pip install mypy -r test-requirements.txt 'pytest>=8' hypothesis types-PyYAML"
    assert list_builds(tmp_path, files)[0][2] == install


def test_a_missing_npm_client_is_installed_before_the_dependencies(tmp_path):
    files = {"package.json": '{"scripts": {"build": "tsc"}}', "pnpm-lock.yaml": ""}
    recipe = Recipe(environment=Environment(kind="image"), steps=[Step(script="pnpm run build")])
    with Snapshot.from_directory(create_repository(tmp_path, files)) as snapshot:
        fetch_step, _ = add_fetch_steps(recipe, snapshot.create_tree()).steps
    assert "command -v pnpm || npm install --global pnpm\npnpm install" in fetch_step.script
