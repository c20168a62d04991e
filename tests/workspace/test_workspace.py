import pytest

from compile_fix.records import Environment, Step
from compile_fix.sandbox import monitor
from compile_fix.workspace import SetupError
from tests.support import create_repository, run_git, write_files
from tests.support.projects import GREEN, NEW_PARAMETER, open_workspace

CMAKE = "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_executable(area main.c area.c)\n"


@pytest.mark.parametrize("command", ["make", "cmake -S . -B out -G Ninja && ninja -j1 -C out", "make CC=clang"])
def test_a_build_keeps_going(tmp_path, command):
    files = GREEN | {"CMakeLists.txt": CMAKE, "area.c": "int a = b;\n", "main.c": "\nint c = 1\nint d;\n"}
    with open_workspace(write_files(tmp_path, files), command) as workspace:
        build = workspace.run_build()
    assert {each.file for each in build.diagnostics} == {"area.c", "main.c"}
    assert sorted(call.inputs for call in build.invocations if call.kind == "compile") == [("area.c",), ("main.c",)]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_errors_in_subdirectories_are_placed_and_carry_fix_its(tmp_path, compiler):
    files = {"a/x.c": "int x;\n", "b/x.c": "int f(void) { return 1 }\n"}
    with open_workspace(
        write_files(tmp_path, files), f"for d in a b; do (cd $d && {compiler} -c x.c); done"
    ) as workspace:
        [error] = workspace.run_build().diagnostics
    assert (error.file, [fixit.text for fixit in error.fixits]) == ("b/x.c", [";"])


def test_a_rebuild_neither_configures_nor_compiles_again(tmp_path):
    with open_workspace(write_files(tmp_path, GREEN | NEW_PARAMETER), "mkdir configured && FLAG=1 make") as workspace:
        assert not workspace.run_build().ok
        workspace.tree.write_bytes("main.c", b"int main(void) { return 0; }\n")
        build = workspace.run_build()
    assert build.artifacts == ("area",)
    assert "area.c" not in build.log


def test_a_changed_header_rebuilds_its_users_though_the_makefile_does_not_say_so(tmp_path):
    files = GREEN | {"area.h": '#include "count.h"\nint area(int side);\n', "count.h": "int count;\n"}
    with open_workspace(write_files(tmp_path, files)) as workspace:
        assert workspace.run_build().diagnostics[0].symbol == "count"
        workspace.tree.write_bytes("count.h", b"extern int count;\n")
        assert workspace.run_build().ok


def test_commands_after_the_one_that_failed_still_run(tmp_path):
    with open_workspace(
        write_files(tmp_path, GREEN | NEW_PARAMETER | {"tool.c": "oops"}), "mkdir o && make && cc -c tool.c"
    ) as workspace:
        workspace.run_build()
        workspace.tree.write_bytes("main.c", b"int main(void) { return 0; }\n")
        assert workspace.run_build().diagnostics[0].file == "tool.c"


def test_a_changed_makefile_builds_from_clean(tmp_path):
    with open_workspace(write_files(tmp_path, GREEN)) as workspace:
        assert workspace.run_build().ok
        workspace.tree.write_bytes("Makefile", b"CFLAGS = -Darea=0\n" + workspace.tree.read_bytes("Makefile"))
        assert not workspace.run_build().ok


def test_a_commands_changes_reach_neither_the_patch_nor_a_fork(tmp_path):
    with open_workspace(write_files(tmp_path, GREEN | NEW_PARAMETER)) as workspace:
        workspace.run_script("echo 'int main(void) { return 0; }' > main.c")
        assert workspace.run_build().ok
        assert workspace.tree.create_patch() == b""
        with workspace.fork() as fork:
            assert not fork.run_build().ok


def test_a_fork_takes_over_only_an_untouched_clean_build(tmp_path):
    with open_workspace(write_files(tmp_path, GREEN)) as workspace:
        workspace.tree.write_bytes("new.h", b"")
        first = workspace.run_build()
        with workspace.fork() as fork:
            assert fork.run_build() is first
        second = workspace.run_build()
        workspace.run_script("true")
        with workspace.fork() as fork:
            assert fork.run_build() is not second


@pytest.mark.parametrize(("files", "status"), [(GREEN, "tests_failed"), (GREEN | NEW_PARAMETER, "failed")])
def test_a_failing_test_is_no_failing_build(tmp_path, files, status):
    files = files | {"Makefile": GREEN["Makefile"] + "check: area\n\t! ./area\n"}
    with open_workspace(write_files(tmp_path, files), Step(script="make && make check", runs_tests=True)) as workspace:
        assert workspace.run_build().status == status


def test_set_up_runs_once_and_its_failure_is_named(tmp_path):
    with (
        open_workspace(write_files(tmp_path, GREEN), Step(script="echo x >> once", phase="setup"), "make") as workspace,
        workspace.fork() as fork,
    ):
        assert fork.run_script("cat once").output == "x\n"
    with (
        pytest.raises(SetupError, match="no luck"),
        open_workspace(tmp_path, Step(script="echo no luck; false", phase="setup")),
    ):
        pass


def test_a_patched_build_that_hangs_is_a_failed_build(tmp_path):
    with open_workspace(write_files(tmp_path, GREEN), "sleep 600", seconds=9) as workspace:
        workspace.tree.write_bytes("new.h", b"")
        assert workspace.run_build().status == "timed_out"


def test_a_flood_is_stopped_and_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "MAX_LOG_BYTES", 2**25)
    with open_workspace(write_files(tmp_path, GREEN)) as workspace:
        run = workspace.run_script("echo first; yes")
    assert "output passed the limit" in run.termination_reason
    assert run.output.startswith("first\n")
    assert len(run.output) < 2**25


def test_the_host_gives_no_variables_and_only_shims_what_exists(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "canary")
    with open_workspace(write_files(tmp_path, GREEN)) as workspace:
        assert "canary" not in workspace.run_script("env").output
        assert not workspace.run_script("command -v gcc-3").ok


def test_a_build_that_asks_git_gets_tags_but_no_configuration(tmp_path, image):
    repo = create_repository(tmp_path, {"Makefile": "all:\n\t@git describe --tags; cat .git/config\n"})
    run_git(repo, "tag", "v1.2")
    run_git(repo, "config", "http.extraheader", "canary")
    with open_workspace(repo, environment=Environment(kind="image", image=image)) as workspace:
        log = workspace.run_build().log
    assert log.startswith("v1.2\n")
    assert "canary" not in log


def test_a_probe_that_fails_in_silence_is_not_taken_for_the_cause(tmp_path):
    files = {"Makefile": "HAS := $(shell $(CC) -c probe.c 2>/dev/null)\nall: absent\n", "probe.c": "absent_t probe;\n"}
    with open_workspace(create_repository(tmp_path, files)) as opened_workspace:
        assert [error.symbol for error in opened_workspace.run_build().diagnostics] == ["absent"]


def test_a_passing_build_without_a_driver_runs_again_after_an_edit(tmp_path):
    with open_workspace(write_files(tmp_path, {"a.c": "int a;\n"}), "cc -c a.c") as workspace:
        assert workspace.run_build().ok
        workspace.tree.write_bytes("a.c", b"int a = b;\n")
        assert not workspace.run_build().ok
