import pytest

from compile_fix.judge import judge
from tests.conftest import require_tools
from tests.support import create_repository
from tests.support.models import ScriptedModel, create_tool_call
from tests.support.projects import ACCEPT, GREEN, NEW_PARAMETER, REJECT, RIGHT_EDIT, fix_repository


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "MIN_BUILD_SECONDS_FOR_PREFETCH", 0)
    return create_repository(tmp_path / "repository", GREEN, NEW_PARAMETER)


def test_the_review_starts_before_the_build_of_the_patch_ends(repository, tmp_path):
    marker = tmp_path / "reviewed"

    def accept_patch(_):
        marker.touch()
        return ACCEPT

    reviewer = ScriptedModel(accept_patch)
    build = f"make && timeout 60 sh -c 'until [ -e {marker} ]; do sleep 0.1; done'"
    result = fix_repository(repository, ScriptedModel(RIGHT_EDIT), reviewer, build=build)
    assert (result.outcome, len(reviewer.requests)) == ("fixed", 1)


def test_a_prefetched_review_is_discarded_if_the_build_has_a_warning(repository):
    def reject_warning(messages):
        return REJECT if "warning" in messages[-1].content.rpartition("It builds from clean.")[2] else ACCEPT

    edit = create_tool_call("edit", path="main.c", old="area(3)", new="area(3, 1e99)")
    result = fix_repository(
        repository, ScriptedModel(edit, "No fix.", "No fix."), ScriptedModel(reject_warning), without=["discussion"]
    )
    assert (result.outcome, result.verdict.review.accepted) == ("rejected", False)


def test_the_review_of_a_raised_language_level_sees_the_documented_one(tmp_path):
    require_tools("javac")
    files = {
        "README.md": "A calculator.\nNeeds Java 17 or later.\n",
        "Makefile": "all:\n\tjavac --release 11 Main.java\n",
        "Main.java": "class Main { int f(int a) { return switch (a) { default -> 1; }; } }\n",
    }
    solver = ScriptedModel(create_tool_call("edit", path="Makefile", old="11", new="17"))
    fix_repository(create_repository(tmp_path, files), solver, reviewer := ScriptedModel(ACCEPT), build="make")
    assert "2|Needs Java 17 or later." in reviewer.requests[0].text
    assert "A calculator" not in reviewer.requests[0].text


def test_the_second_review_sees_the_definitions_that_the_first_one_and_the_patch_cite(tmp_path):
    files = {
        "main.c": "int twice(int count) { return 2 * cuont; }\n",
        "status.c": "int get_status(void) {\n    return 17;\n}\nint initial(void) {\n    return 23;\n}\n",
    }
    solver = ScriptedModel(
        create_tool_call("edit", path="main.c", old="cuont", new="count"),
        create_tool_call("edit", path="main.c", old="count;", new="count; /* less than initial() */"),
    )
    reviewer = ScriptedModel({"reason": "get_status is not shown.", "accept": False}, ACCEPT)
    fix_repository(create_repository(tmp_path, files), solver, reviewer, build="cc -c main.c status.c")
    first, second = (request.text for request in reviewer.requests)
    assert "2|    return 17;" in second and "5|    return 23;" in second
    assert "return 23" not in first
