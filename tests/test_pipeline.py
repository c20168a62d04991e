"""A scripted model drives the real loop, with real compilers."""

import json
from itertools import count
from pathlib import Path

import pytest

from compile_fix import diagnostics, pipeline
from compile_fix.errors import InfrastructureError
from compile_fix.records import ExitCause, Message, Recipe, Reply, Step, Task, ToolCall
from compile_fix.snapshot.snapshot import Snapshot
from tests.support import commit_files, create_repository, write_files
from tests.support.models import ScriptedModel, create_tool_call
from tests.support.projects import (
    ACCEPT,
    GREEN,
    HOST,
    MISSING_INCLUDE,
    NEW_PARAMETER,
    REJECT,
    RIGHT_EDIT,
    create_session,
    fix_repository,
    open_workspace,
)

WRONG_EDIT = create_tool_call("edit", path="main.c", old="area(3)", new="area(3, 4)")


@pytest.fixture
def repo(tmp_path):
    return create_repository(tmp_path, GREEN, NEW_PARAMETER)


def test_a_proven_fix_needs_no_model_and_says_that_it_was_not_reviewed(tmp_path):
    result = fix_repository(create_repository(tmp_path, MISSING_INCLUDE))
    assert (result.outcome, result.reward, result.break_cause) == ("fixed", None, "missing_include")
    assert b"+#include <string.h>\n" in result.candidate.patch
    assert "no model reviewed it" in result.message


def test_one_call_repairs_and_one_reviews(repo):
    solver, judge = ScriptedModel(["The caller lacks a height.", RIGHT_EDIT]), ScriptedModel(ACCEPT)
    result = fix_repository(repo, solver, judge)
    assert (result.outcome, result.reward, result.exit_cause, result.model_calls) == ("fixed", 1, "submitted", 2)
    for needed in ("too few arguments", "4|    return area(3) - 9;", "-int area(int side);"):
        assert needed in solver.requests[0].text
    assert "lacks a height" not in judge.requests[0].text
    stored = json.loads(Path(result.trajectory).read_text())
    assert [step["source"] for step in stored["steps"]] == ["system", "user", "agent"]


def test_the_agent_uses_its_tools(repo):
    tool_calls = [
        create_tool_call("read", path="area.c"),
        create_tool_call("grep", regex="height"),
        create_tool_call("symbol", name="area"),
        create_tool_call("shell", command="ls *.o"),
        create_tool_call("build"),
        create_tool_call("read", path="/etc/passwd"),
    ]
    solver = ScriptedModel(tool_calls, RIGHT_EDIT)
    assert fix_repository(repo, solver, ScriptedModel(ACCEPT)).outcome == "fixed"
    answers = [message.content for message in solver.requests[1].messages[-6:]]
    expected = ["width * height", "area.h:1|", "== area.c", "area.o", "too few", "not a file of the source"]
    assert [text in answer for text, answer in zip(expected, answers, strict=True)] == [True] * 6


def test_half_of_a_repair_is_not_submitted(repo):
    solver = ScriptedModel(
        [RIGHT_EDIT, create_tool_call("edit", path="area.c", old="absent", new="x")], "That was all."
    )
    assert fix_repository(repo, solver, ScriptedModel(ACCEPT)).outcome == "fixed"
    assert "`old` is not in area.c" in solver.requests[1].text


def test_a_rejection_goes_back_with_its_reason(repo):
    solver = ScriptedModel(WRONG_EDIT, create_tool_call("edit", path="main.c", old="3, 4", new="3, 3"))
    assert fix_repository(repo, solver, ScriptedModel(REJECT, ACCEPT)).outcome == "fixed"
    assert REJECT["reason"] in solver.requests[1].text


def test_two_rejections_end_the_repair(repo):
    solver = ScriptedModel(WRONG_EDIT, create_tool_call("edit", path="main.c", old="3, 4", new="3, 5"))
    result = fix_repository(repo, solver, ScriptedModel(REJECT, REJECT))
    assert (result.outcome, result.reward, result.exit_cause) == ("rejected", 0.5, "submitted")


@pytest.mark.parametrize("judge", [None, ScriptedModel(lambda _: "Looks fine!")])
def test_a_models_patch_is_never_published_unreviewed(repo, judge):
    result = fix_repository(repo, ScriptedModel(RIGHT_EDIT), judge)
    assert (result.outcome, result.reward) == ("rejected", None)


def test_a_build_made_green_by_the_shell_is_not_a_fix(repo):
    solver = ScriptedModel(
        [create_tool_call("shell", command="touch main.o area.o area"), create_tool_call("build")], "Done.", "Really."
    )
    result = fix_repository(repo, solver, ScriptedModel(ACCEPT))
    assert (result.outcome, result.exit_cause, result.candidate) == ("unfixed", "gave_up", None)


def test_the_discussion_takes_over_from_a_stuck_agent(repo):
    attempts = [create_tool_call("edit", path="main.c", old=f"- {n}", new=f"- {n - 1}") for n in (9, 8, 7)]
    proposal = {"cause": "A height is missing.", "edits": [RIGHT_EDIT.arguments]}
    result = fix_repository(repo, ScriptedModel(*attempts, lambda _: proposal), ScriptedModel(ACCEPT))
    assert (result.outcome, result.model_calls) == ("fixed", 7)
    assert result.candidate.explanation == proposal["cause"]


numbers = count()


@pytest.mark.parametrize(
    ("reply", "outcome", "cause"),
    [
        (lambda _: "Bananas.", "unfixed", "gave_up"),
        (lambda _: create_tool_call("read", path="main.c"), "unfixed", "repetition"),
        (lambda _: [create_tool_call("build")] * 41, "unfixed", "too_many_tool_calls"),
        (
            lambda _: ToolCall(id="", name="edit", arguments={}, malformed=f"{{{next(numbers)}"),
            "unfixed",
            "malformed_tool_calls",
        ),
        (lambda _: create_tool_call("grep", regex=str(next(numbers))), "unfixed", "step_budget"),
        (lambda _: InfrastructureError("The key is wrong.", ExitCause.PROVIDER_FAULT), "error", "provider_fault"),
    ],
)
def test_every_ending_has_a_name(repo, reply, outcome, cause):
    result = fix_repository(repo, ScriptedModel(reply), max_steps=6, without={"discussion"})
    assert (result.outcome, result.exit_cause) == (outcome, cause)
    assert result.model_calls <= 6
    assert cause in Path(result.trajectory).read_text()


def test_a_rollout_is_one_submission_without_judge_feedback(repo):
    solver = ScriptedModel(WRONG_EDIT)
    with open_workspace(repo) as workspace:
        baseline = workspace.run_build()
        fixed = workspace.tree.copy()
        fixed.write_bytes("main.c", fixed.read_bytes("main.c").replace(b"(3)", b"(3, 3)"))
        reference = fixed.create_patch()
        task = Task(
            source={"repository": ""}, recipe=workspace.recipe, diagnostics=baseline.diagnostics, reference=reference
        )
        judge = ScriptedModel(REJECT)
        result = pipeline.run_episode(create_session(solver, judge), task, workspace, baseline)
    assert (result.reward, result.exit_cause, len(solver.requests)) == (0.5, "submitted", 1)
    assert "area(3, 3)" in judge.requests[0].text
    assert "area(3, 3)" not in solver.requests[0].text


def test_no_model_is_called_for_another_error_than_cis(repo):
    solver = ScriptedModel()
    result = fix_repository(
        repo, solver, expected=diagnostics.parse_log("ui.c:90:1: error: unknown type name 'Widget'\n")
    )
    assert (result.outcome, solver.requests) == ("not_reproduced", [])


def test_errors_that_the_last_good_commit_shows_too_blame_the_environment(tmp_path):
    lacking = {"Makefile": "all: main.o gui.o\n", "gui.c": "#include <toolkit/absent.h>\n"}
    repo = create_repository(tmp_path, GREEN | lacking)
    commit_files(repo, NEW_PARAMETER)
    result = fix_repository(
        repo, expected=diagnostics.parse_log("main.c:4:12: error: too few arguments to function 'area'\n")
    )
    assert result.outcome == "not_reproduced"
    assert "last good commit fails" in result.message


def test_a_job_whose_set_up_fails_here_is_not_reproduced(tmp_path):
    steps = (Step(script="echo no such toolkit; false", phase="setup"), Step(script="cc -c main.c"))
    expected = diagnostics.parse_log("main.c:1:1: error: unknown type name 'Widget'\n")
    with Snapshot.from_directory(create_repository(tmp_path, {"main.c": "Widget w;\n"})) as snapshot:
        result = pipeline.fix_build(
            create_session(), snapshot, [Recipe(environment=HOST, steps=steps)], expected=expected
        )
    assert (result.outcome, "no such toolkit" in result.message) == ("not_reproduced", True)


def test_a_proven_fix_is_not_sent_to_the_reviewer(tmp_path):
    reviewer = ScriptedModel(REJECT)
    assert fix_repository(create_repository(tmp_path, MISSING_INCLUDE), None, reviewer).outcome == "fixed"
    assert not reviewer.requests


def test_unrelated_untracked_files_reach_neither_a_model_nor_the_store(repo):
    files = {".env": "KEY=canary", "users.csv": "canary", "dump.bin": b"\0canary", "scratch.c": "int canary;\n"}
    write_files(repo, files | {"unit.h": "#define UNIT 3\n", "main.c": f'#include "unit.h"\n{GREEN["main.c"]}'})
    lookups = [
        create_tool_call("read", path="users.csv"),
        create_tool_call("grep", regex="cana.y$"),
        create_tool_call("shell", command="cat .env"),
    ]
    solver = ScriptedModel(lookups, RIGHT_EDIT)
    result = fix_repository(repo, solver, ScriptedModel(ACCEPT))
    assert result.outcome == "fixed"
    assert "canary" not in solver.requests[1].text + Path(result.trajectory).read_text()
    assert b"#define UNIT 3" in result.task.source.uncommitted


def test_a_token_in_the_source_is_redacted_in_model_requests(tmp_path):
    token = "ghp_" + "a1" * 18
    repo = create_repository(tmp_path, GREEN | {"main.c": f"// {token}\n{GREEN['main.c']}"}, NEW_PARAMETER)
    solver, reviewer = ScriptedModel(RIGHT_EDIT), ScriptedModel(ACCEPT)
    assert fix_repository(repo, solver, reviewer).outcome == "fixed"
    assert token not in solver.requests[0].text + reviewer.requests[0].text
    assert "[REDACTED]" in solver.requests[0].text


def test_the_cause_is_taken_from_the_edit_call(repo):
    edit = RIGHT_EDIT.replace(arguments=RIGHT_EDIT.arguments | {"cause": "The height is missing."})
    assert (
        fix_repository(repo, ScriptedModel(edit), ScriptedModel(ACCEPT)).candidate.explanation
        == edit.arguments["cause"]
    )


def test_the_calls_of_a_truncated_reply_are_not_run(repo):
    message = Message(role="assistant", tool_calls=[WRONG_EDIT.replace(id="call_1")])
    solver = ScriptedModel(Reply(message=message, model="scripted", stop="length"), RIGHT_EDIT)
    result = fix_repository(repo, solver, ScriptedModel(ACCEPT))
    assert (result.outcome, "cut off" in solver.requests[1].text) == ("fixed", True)
    assert b"area(3, 3)" in result.candidate.patch


def test_the_reviewer_sees_the_callers_of_a_changed_signature(tmp_path):
    caller = '#include "area.h"\nint twice(void)\n{\n    return area(1, 2) * 2;\n}\n'
    repo = create_repository(tmp_path, GREEN, NEW_PARAMETER | {"twice.c": caller}, {"README": "Area.\n"})
    edits = [create_tool_call("edit", path=path, old="int area", new="long area") for path in ("area.h", "area.c")]
    reviewer = ScriptedModel(REJECT)
    fix_repository(repo, ScriptedModel([*edits, RIGHT_EDIT], "Done.", "Done."), reviewer)
    assert "4|    return area(1, 2) * 2;" in reviewer.requests[0].text


def test_the_solver_is_told_of_protected_paths_and_cannot_edit_them(repo):
    solver = ScriptedModel(RIGHT_EDIT, "It is protected.", "It is protected.")
    result = fix_repository(repo, solver, protected_paths=["main.*"], instructions="Use four spaces.")
    assert (result.outcome, result.candidate) == ("unfixed", None)
    for text in ("Do not change: main.*", "Use four spaces.", "matches the protected path"):
        assert text in solver.requests[1].text


def test_a_fixers_patch_may_not_change_a_protected_path(tmp_path):
    result = fix_repository(create_repository(tmp_path, MISSING_INCLUDE), protected_paths=["*.c"])
    assert (result.outcome, result.verdict.findings[0].guard) == ("unfixed", "validity")


def test_a_patch_that_needs_a_download_is_built_online_after_the_review(tmp_path, image):
    download = "[ -e /sys/class/net/eth0 ] || { echo 'Could not resolve host: example.test'; exit 6; }\n"
    repo = create_repository(tmp_path, {"fetch.sh": "echo 'the URL is gone'; false\n"})
    edit = create_tool_call("edit", path="fetch.sh", old="echo 'the URL is gone'; false\n", new=download)
    reviewer = ScriptedModel(ACCEPT)
    result = fix_repository(repo, ScriptedModel(edit), reviewer, sandbox="docker", image=image, build="sh fetch.sh")
    assert (result.outcome, "Not built yet" in reviewer.requests[0].text) == ("fixed", True)


def test_a_missing_package_is_installed_and_reported_with_the_patch(tmp_path, image):
    source = MISSING_INCLUDE["size.c"].replace("<stdio.h>\n", "<stdio.h>\n#include <zlib.h>\n")
    repo = create_repository(tmp_path, MISSING_INCLUDE | {"size.c": source})
    result = fix_repository(repo, sandbox="docker", image=image)
    assert (result.outcome, result.missing_packages) == ("fixed", ("zlib1g-dev",))
    assert "apt-get install -y zlib1g-dev" in result.message
    assert b"+#include <string.h>" in result.candidate.patch


def test_a_slow_build_without_object_files_runs_only_once_after_the_patch(tmp_path):
    log = tmp_path / "builds.log"
    repository = create_repository(tmp_path / "project", {"main.py": "print(1 +)\n"})
    solver = ScriptedModel(create_tool_call("edit", path="main.py", old="1 +", new="1 + 2"))
    build = f"echo built >>{log}; sleep 2; python3 -m py_compile main.py"
    assert fix_repository(repository, solver, ScriptedModel(ACCEPT), build=build).outcome == "fixed"
    assert log.read_text().split() == ["built", "built"]
