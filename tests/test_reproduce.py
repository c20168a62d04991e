"""Which build, and which commits, a repair is about when the user names neither."""

from pathlib import Path

import pytest

from compile_fix import pipeline
from compile_fix.diagnostics import parse_log
from compile_fix.records import Recipe, Step
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.trajectory.store import load_trajectory
from tests.conftest import require_tools
from tests.support import commit_files, create_repository, run_git
from tests.support.models import ScriptedModel
from tests.support.projects import GREEN, HOST, create_session, fix_repository

CMAKE = "cmake_minimum_required(VERSION 3.16)\nproject(area C)\nadd_executable(area main.c area.c)\n"
MESON = "project('area', 'c')\nexecutable('area', 'main.c', 'area.c')\n"
TWO_SYSTEMS = GREEN | {"CMakeLists.txt": CMAKE, "meson.build": MESON}
LATER = [{"README": "An area.\n"}, {"other.h": "int other(void);\n"}]


@pytest.mark.parametrize(
    ("green", "change", "repair"),
    [
        (GREEN, {name: GREEN[name].replace("area(", "square(") for name in ("area.h", "area.c")}, b"square(3)"),
        (
            GREEN | {"old.c": "int old;\n", "Makefile": "main: main.o area.o old.o\n"},
            {"old.c": None},
            b"+main: main.o area.o\n",
        ),
    ],
    ids=["rename", "deleted"],
)
def test_a_break_that_later_commits_hide_is_traced_back(tmp_path, green, change, repair):
    reviewer = ScriptedModel({"reason": "It follows the change.", "accept": True})
    result = fix_repository(create_repository(tmp_path, green, change, *LATER), judge_model=reviewer)
    assert result.outcome == "fixed"
    assert repair in result.candidate.patch
    assert result.task.source.base == run_git(tmp_path, "rev-parse", "HEAD~3")


def test_a_merge_counts_as_one_change(tmp_path):
    green = commit_files(tmp_path, GREEN)
    run_git(tmp_path, "checkout", "-qb", "topic")
    commit_files(tmp_path, {"main.c": GREEN["main.c"].replace("- 9", "- (9 *)")})
    run_git(tmp_path, "checkout", "-q", "main")
    run_git(tmp_path, "merge", "-q", "--no-ff", "--no-edit", "topic")
    assert fix_repository(create_repository(tmp_path, *LATER)).task.source.base == green


def test_a_break_older_than_the_history_leaves_the_base(tmp_path):
    result = fix_repository(
        create_repository(tmp_path, GREEN | {"main.c": "int main(void) { return lost; }\n"}, *LATER)
    )
    assert result.task.source.base == run_git(tmp_path, "rev-parse", "HEAD^")


def test_the_other_build_system_is_repaired_when_a_change_broke_it(tmp_path):
    require_tools("cmake", "meson")
    change = {
        "log.c": "int level;\n",
        "main.c": "extern int level;\nint main(void) { return level; }\n",
        "CMakeLists.txt": CMAKE.replace("area.c", "area.c log.c"),
        "Makefile": "main: main.o area.o log.o\n",
    }
    result = fix_repository(create_repository(tmp_path, TWO_SYSTEMS, change), build=None)
    assert result.outcome == "fixed"
    assert b"+++ b/meson.build" in result.candidate.patch


def test_a_build_system_that_was_always_broken_is_ignored(tmp_path):
    broken_manifest = MESON.replace("'area.c'", "gone")
    repo = create_repository(
        tmp_path, TWO_SYSTEMS | {"meson.build": broken_manifest}, {"meson.build": f"{broken_manifest}# A remark\n"}
    )
    assert fix_repository(repo, build=None).outcome == "already_builds"


@pytest.mark.parametrize("directory", ["cmake", "contrib/cmake"])
def test_a_broken_build_system_in_a_subdirectory_is_found(tmp_path, directory):
    require_tools("cmake")
    parent = "../" * (directory.count("/") + 1)
    manifest = CMAKE.replace("main.c area.c", f"{parent}main.c {parent}area.c")
    change = {
        "log.c": "int level;\n",
        "main.c": "extern int level;\nint main(void) { return level; }\n",
        "Makefile": "main: main.o area.o log.o\n",
    }
    repo = create_repository(tmp_path, GREEN | {f"{directory}/CMakeLists.txt": manifest}, change)
    task = fix_repository(repo, build=None, without={"fixers"}).task
    assert [error.symbol for error in task.diagnostics] == ["level"]
    assert directory in task.recipe.commands[0]


def test_a_different_failure_is_quoted_and_its_output_is_stored(tmp_path):
    expected = parse_log("main.c:4:12: error: too few arguments to function 'area'\n")
    build = "echo checking; echo the licence has expired; exit 1"
    result = fix_repository(create_repository(tmp_path, GREEN), build=build, expected=expected)
    assert (result.outcome, "the licence has expired" in result.message) == ("not_reproduced", True)
    assert load_trajectory(Path(result.trajectory)).steps[0].outputs[0].content == "checking\nthe licence has expired\n"


def test_a_failure_that_names_no_error_is_quoted(tmp_path):
    result = fix_repository(
        create_repository(tmp_path, GREEN), build="echo checking; echo the licence has expired; exit 1"
    )
    assert "checking / the licence has expired`. No fixer" in result.message


@pytest.mark.parametrize(
    ("source", "command", "outcome", "excerpt"),
    [
        (None, "cc -o area main.c area.c", "already_builds", "cc -o area"),
        (None, "tar cf area.tar main.c", "error", "select a target"),
        ("#include <absent/library.h>\n", "cc -c area.c", "unfixed", "absent/library.h"),
    ],
    ids=["compiles", "compiles-nothing", "omits-the-failing-file"],
)
def test_a_passing_model_recipe_does_not_hide_a_detected_failure(tmp_path, source, command, outcome, excerpt):
    repo = create_repository(tmp_path, GREEN | {"main.c": source or GREEN["main.c"]})
    recipes = [
        Recipe(environment=HOST, steps=[Step(script=script)], origin=origin)
        for script, origin in [("make" if source else "echo select a target; false", "detected"), (command, "model")]
    ]
    with Snapshot.from_directory(repo) as snapshot:
        result = pipeline.fix_build(create_session(build=None, without={"detection"}), snapshot, recipes)
    assert (result.outcome, excerpt in result.message) == (outcome, True), result.message
