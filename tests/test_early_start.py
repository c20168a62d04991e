import pytest

from compile_fix.sandbox import monitor
from compile_fix.trajectory.store import load_trajectory
from tests.support import create_repository, write_files
from tests.support.models import ScriptedModel, create_tool_call
from tests.support.projects import ACCEPT, GREEN, MISSING_INCLUDE, NEW_PARAMETER, RIGHT_EDIT, fix_repository


@pytest.fixture(autouse=True)
def observe_often(monkeypatch):
    monkeypatch.setattr(monitor, "MIN_OBSERVATION_INTERVAL_SECONDS", 0.1)


def create_waiting_build(marker, later_command="false"):
    """After its first errors, the build runs until the solver has been asked."""
    return f"make || {{ timeout 60 sh -c 'until [ -e {marker} ]; do sleep 0.1; done'; {later_command}; false; }}"


def create_solver(marker, *later_replies):
    return ScriptedModel(lambda _: marker.touch() or RIGHT_EDIT, *later_replies or ["No fix."])


def test_the_solver_is_asked_once_while_the_build_runs(tmp_path):
    repo, marker = create_repository(tmp_path / "repo", GREEN, NEW_PARAMETER), tmp_path / "asked"
    solver = create_solver(marker)
    result = fix_repository(repo, solver, ScriptedModel(ACCEPT), build=create_waiting_build(marker))
    assert (result.outcome, result.model_calls, len(solver.requests)) == ("fixed", 2, 1)
    assert result.seconds < 60
    steps = load_trajectory(tmp_path / result.trajectory).steps
    assert [step.source for step in steps[:3]] == ["system", "user", "agent"]
    assert steps[1].message == solver.requests[0].messages[1].content


def test_errors_after_the_early_request_reach_the_solver_in_its_next_turn(tmp_path):
    files = GREEN | {"late.c": '#include "area.h"\nint late(void) { return area(5); }\n'}
    repo, marker = create_repository(tmp_path / "repo", files, NEW_PARAMETER), tmp_path / "asked"
    solver = create_solver(marker, create_tool_call("edit", path="late.c", old="area(5)", new="area(5, 5)"))
    build = f"{create_waiting_build(marker, 'cc -c late.c')} && cc -c late.c"
    result = fix_repository(repo, solver, ScriptedModel(ACCEPT), build=build)
    assert (result.outcome, result.model_calls) == ("fixed", 3)
    assert ["late.c:2: too few" in request.text for request in solver.requests] == [False, True]


def test_an_error_that_a_fixer_repairs_costs_no_request(tmp_path):
    repo = create_repository(tmp_path, {"size.c": "int main(void) { return 0; }\n"}, MISSING_INCLUDE)
    result = fix_repository(repo, ScriptedModel("No fix."), build="make || { sleep 1; false; }")
    assert (result.outcome, result.model_calls) == ("fixed", 0)


def test_an_untracked_file_that_the_build_does_not_use_is_not_sent(tmp_path):
    repo, solver = create_repository(tmp_path, GREEN, NEW_PARAMETER), ScriptedModel(RIGHT_EDIT)
    write_files(repo, {"notes.txt": "area is private\n"})
    fix_repository(repo, solver, ScriptedModel(ACCEPT), build="make || { sleep 1; false; }")
    assert "notes.txt" not in solver.requests[0].text
