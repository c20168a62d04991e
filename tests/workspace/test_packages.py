import pytest

from compile_fix.deadline import Deadline
from compile_fix.records import Build, Environment, Recipe, Step
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.workspace import Workspace, packages
from compile_fix.workspace.packages.missing_dependencies import (
    MissingDependency,
    infer_missing_dependencies,
    parse_missing_dependencies,
)
from compile_fix.workspace.packages.package_overrides import find_package_override
from compile_fix.workspace.packages.providers import list_mentioned_packages, rank_packages
from tests.support import create_repository

CMAKE_ERROR = "CMake Error at CMakeLists.txt:3 (find_package):\n"


@pytest.mark.parametrize(
    ("log", "dependency"),
    [
        ("a.c:1:10: fatal error: event2/event.h: No such file or directory", "header event2/event.h"),
        ("a.c:1:10: fatal error: 'yaml.h' file not found", "header yaml.h"),
        ("/usr/bin/ld: cannot find -lpopt: No such file or directory", "library popt"),
        ("Package 'fuse3', required by 'virtual:world', not found", "pkg-config module fuse3"),
        ("configure.ac:9: error: possibly undefined macro: AX_PTHREAD", "m4 macro AX_PTHREAD"),
        (
            "./configure: line 9: syntax error near unexpected token `1'\n./configure: line 9: `AM_X(1)'",
            "m4 macro AM_X",
        ),
        ("make[2]: gperf: No such file or directory", "program gperf"),
        ("./ylwrap: line 175: yacc: command not found", "program yacc"),
        ("/usr/bin/env: \u2018python\u2019: No such file or directory", "program python"),
        ('meson.build:4:6: ERROR: Dependency "libdrm" not found, tried pkgconfig', "package libdrm"),
        (CMAKE_ERROR + "  Could NOT find PNG (missing: PNG_LIBRARY)", "package PNG"),
        (CMAKE_ERROR + '  By not...\n\n  Could not find a package configuration file provided by "fmt"', "package fmt"),
        (
            '  Failed to find required Qt component "Svg".\n\n  Expected Config file at\n  "/c/Qt6SvgConfig.cmake"',
            "package Qt6Svg",
        ),
        ("ModuleNotFoundError: No module named 'jinja2'", "Python module jinja2"),
    ],
)
def test_what_a_tool_says_it_lacks(log, dependency):
    assert list(map(str, parse_missing_dependencies(log))) == [dependency]


def test_an_optional_dependency_is_no_need():
    assert (
        parse_missing_dependencies(
            "-- Could NOT find Doxygen (missing: X)\n--   Package 'rtlsdr', required by 'x', not found\n"
        )
        == []
    )


@pytest.mark.parametrize(
    ("log", "dependency"),
    [
        ("checking for udev_new in -ludev... no\nchecking for x... no\nconfigure: error: no udev", "library udev"),
        ("configure: error: Cannot find the readline library", "package readline"),
        ("Makefile:4: *** libsodium is required.  Stop.", "package libsodium"),
        ("configure.ac:25: error: => GNU autoconf-archive not present. <=", "package autoconf-archive"),
        ("Run-time dependency fmt found: NO\nmeson.build:2:0: ERROR: Downloading is disabled", "package fmt"),
        ("checking for pcap.h... no\nconfigure: error: Giving up", "header pcap.h"),
    ],
)
def test_the_likeliest_reading_of_a_complaint(log, dependency):
    assert str(infer_missing_dependencies(log)[0]) == dependency


@pytest.mark.parametrize(
    "log",
    [
        "Makefile:3: *** missing separator.  Stop.",
        f"-- Could NOT find Doxygen\n-- Configuring done\n{CMAKE_ERROR}  Cannot find source file:\n\n    a.c",
    ],
)
def test_a_mistake_in_a_build_file_suggests_no_package(log):
    assert infer_missing_dependencies(log) == []


def test_candidates_go_by_name_summary_and_hint():
    catalogue = {
        "libtiff-dev": "Tag Image File Format library",
        "libtiff6": "Tag Image File Format library",
        "librust-tiff-dev": "Rust source code",
        "libother-dev": "something else",
        "libhinted-dev": "something else",
    }
    assert rank_packages(MissingDependency("header", "tiffio.h"), catalogue, ["libhinted-dev"]) == [
        "libtiff-dev",
        "libhinted-dev",
    ]
    assert find_package_override(MissingDependency("library", "z")) == "zlib1g-dev"


@pytest.mark.parametrize(
    ("dependency", "package"),
    [
        (MissingDependency("header", "SDL2/SDL_image.h"), "libsdl2-image-dev"),
        (MissingDependency("header", "X11/Xmu/Atoms.h"), "libxmu-headers"),
        (MissingDependency("pkg-config module", "libcares"), "libc-ares-dev"),
        (MissingDependency("package", "Qt6Svg"), "qt6-svg-dev"),
    ],
)
def test_a_package_may_spell_the_name_otherwise(dependency, package):
    assert package in rank_packages(dependency, {package: ""}, [])


def test_hints_come_from_docs_and_workflows(tmp_path):
    files = {"README.md": "Needs libfoo-dev.\r\n", ".github/workflows/ci.yml": "- run: sudo apt-get install -y gperf\n"}
    with Snapshot.from_directory(create_repository(tmp_path, files)) as snapshot:
        assert sorted(list_mentioned_packages(snapshot.create_tree())) == ["gperf", "libfoo-dev"]


@pytest.mark.parametrize(
    ("files", "sought"),
    [
        ({"include/png.h": ""}, False),
        ({"Makefile": "$(OUT)/png.h: VERSION\n\t./generate\n"}, False),
        ({"Makefile": "all:\n\techo > png.h\n"}, False),
        ({"CMakeLists.txt": "configure_file(png.cmake png.h)\n"}, False),
        ({"Makefile": "a.o: a.c /usr/include/png.h\n", "CMakeLists.txt": "find_path(PNG png.h)\n"}, True),
    ],
)
def test_a_header_that_the_project_holds_or_makes_is_not_sought_in_a_package(tmp_path, files, sought):
    build = Build(status="failed", log="a.c:1:10: fatal error: png.h: No such file or directory")
    with Snapshot.from_directory(create_repository(tmp_path, files)) as snapshot:
        assert (
            packages.find_missing_dependencies(snapshot.create_tree(), build)
            == [MissingDependency("header", "png.h")] * sought
        )


def test_supplies_what_apt_has_and_nothing_for_what_it_lacks(tmp_path, image):
    files = {"a.c": "#include <popt.h>\n", "b.c": "#include <yaml/invented.h>\n"}
    recipe = Recipe(environment=Environment(kind="image", image=image), steps=(Step(script="cc -c a.c b.c"),))
    with (
        Snapshot.from_directory(create_repository(tmp_path, files)) as snapshot,
        Workspace(snapshot.create_tree(), recipe, Deadline(600)) as workspace,
    ):
        assert packages.install_missing_packages(workspace, workspace.run_build()) == ["libpopt-dev"]
        assert [error.symbol for error in workspace.run_build().diagnostics] == ["yaml/invented.h"]
        assert workspace.recipe.packages == ("libpopt-dev",)
