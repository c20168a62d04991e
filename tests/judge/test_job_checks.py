"""Job checks decide publication together with the review. The projects are built with real compilers."""

import pytest

from compile_fix import pipeline
from compile_fix.records import Recipe, Step
from compile_fix.snapshot.snapshot import Snapshot
from tests.support import create_repository
from tests.support.models import ScriptedModel, create_tool_call
from tests.support.projects import ACCEPT, GREEN, HOST, NEW_PARAMETER, RIGHT_EDIT, create_session

BUILD, TEST = Step(script="make"), Step(name="Test", script="./area || { echo wrong area; exit 1; }", phase="test")
WRONG_EDIT = create_tool_call("edit", path="main.c", old="area(3)", new="area(3, 4)")
# Breaks the build with a missing include, and the test with another result.
DEFECTIVE_COMMIT = {
    "Makefile": f"CFLAGS = -Werror=implicit-function-declaration\n{GREEN['Makefile']}",
    "area.c": '#include "area.h"\nint area(int side) { return side * strlen("ab"); }\n',
}


def fix_job(directory, commits, steps, solver=None, reviewer=None):
    with Snapshot.from_directory(create_repository(directory, *commits)) as snapshot:
        return pipeline.fix_build(create_session(solver, reviewer), snapshot, [Recipe(environment=HOST, steps=steps)])


def test_a_regression_goes_back_to_the_solver_without_a_review(tmp_path):
    solver = ScriptedModel(WRONG_EDIT, create_tool_call("edit", path="main.c", old="3, 4", new="3, 3"))
    result = fix_job(tmp_path, [GREEN, NEW_PARAMETER], [BUILD, TEST], solver, reviewer := ScriptedModel(ACCEPT))
    assert (result.outcome, result.is_draft, len(reviewer.requests)) == ("fixed", False, 1)
    assert "wrong area" in solver.requests[1].text


@pytest.mark.parametrize(("commit_at_fault", "outcome", "reward"), [(True, "fixed", 1), (False, "rejected", 0.5)])
def test_a_remaining_regression_is_a_draft_only_if_the_review_blames_the_commit(
    tmp_path, commit_at_fault, outcome, reward
):
    reviewer = ScriptedModel(ACCEPT | {"commit_at_fault": commit_at_fault})
    solver = ScriptedModel(WRONG_EDIT, "The commit changed the formula.")
    result = fix_job(tmp_path, [GREEN, NEW_PARAMETER], [BUILD, TEST], solver, reviewer)
    assert (result.outcome, result.reward, result.is_draft) == (outcome, reward, commit_at_fault)
    assert "`Test`" in result.message
    assert "wrong area" in reviewer.requests[0].text


def test_a_proven_fix_with_a_regression_is_not_published_without_a_review(tmp_path):
    result = fix_job(tmp_path, [GREEN, DEFECTIVE_COMMIT], [BUILD, TEST])
    assert (result.candidate.is_proven, result.outcome, result.reward) == (True, "rejected", 0.5)


def test_a_check_that_the_last_green_commit_fails_too_is_listed_as_not_checked(tmp_path):
    steps = [BUILD, Step(name="Needs a GPU", script="false", phase="test"), TEST]
    result = fix_job(tmp_path, [GREEN, NEW_PARAMETER], steps, ScriptedModel(RIGHT_EDIT), ScriptedModel(ACCEPT))
    assert (result.outcome, result.verdict.skipped_checks, result.verdict.tests) == (
        "fixed",
        ("Needs a GPU",),
        "passed",
    )
    assert "Not checked: `Needs a GPU`" in result.message


def test_a_format_check_before_the_build_sees_the_patch(tmp_path):
    steps = [Step(name="Format", script="! grep -n ',[^ ]' main.c", phase="check"), BUILD]
    solver = ScriptedModel(
        create_tool_call("edit", path="main.c", old="area(3)", new="area(3,3)"),
        create_tool_call("edit", path="main.c", old="3,3", new="3, 3"),
    )
    result = fix_job(tmp_path, [GREEN, NEW_PARAMETER], steps, solver, ScriptedModel(ACCEPT))
    assert (result.outcome, b"area(3, 3)" in result.candidate.patch) == ("fixed", True)
    assert "`Format`" in solver.requests[1].text
