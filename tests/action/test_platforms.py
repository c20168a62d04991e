"""Failures that occur only on Windows or macOS."""

import pytest

from compile_fix.analysis.substitutes import Substitute
from compile_fix.languages.c import C
from tests.action.test_repairs import ACCEPT, create_edit_turn, load_trajectories
from tests.support.github import Job, create_job_log
from tests.support.github.action import WORKFLOW, WORKFLOW_PATH, create_run_event
from tests.support.models import ModelServer

pytestmark = pytest.mark.usefixtures("image")

MATRIX_WORKFLOW = WORKFLOW.replace(
    "runs-on: ubuntu-latest", "runs-on: ${{ matrix.os }}\n    strategy: {matrix: {os: [ubuntu-latest, windows-latest]}}"
)
SOURCE = "int main(void)\n{\n    int count = 0;\n#ifdef _WIN32\n    count += total;\n#endif\n    return count;\n}\n"
MSVC_ERROR = r"D:\a\widget\widget\main.c({line},14): error C2065: '{name}': undeclared identifier"


def fail_on_windows(bot, output):
    bot.github.add_run(bot.github.push({WORKFLOW_PATH: MATRIX_WORKFLOW}), conclusion="success")
    pull, _ = bot.open_failing_pull({"main.c": SOURCE})
    job = Job("build (windows-latest)", create_job_log(output, image="windows-2025"), labels=("windows-latest",))
    return pull, create_run_event(bot.github.add_run(pull["head"]["sha"], "topic", jobs=[job]))


@pytest.fixture(autouse=True)
def _replace_substitutes(monkeypatch):
    """The real ones install large packages, so their tests are with the languages."""
    substitutes = [
        Substitute("absent", "true", setup_script="false"),
        Substitute("passing", "true"),
        Substitute("different", "cc -Dcount=1 -fsyntax-only main.c"),
        Substitute("cc for Windows", "cc -D_WIN32 -fsyntax-only main.c"),
    ]
    monkeypatch.setattr(C, "list_substitutes", lambda *_: iter(substitutes))


def test_patch_must_pass_the_substitute_that_shows_the_error_and_the_linux_build(bot):
    _, event = fail_on_windows(bot, MSVC_ERROR.format(line=5, name="total"))
    only_for_windows = create_edit_turn(
        "    int count = 0;\n#ifdef _WIN32", "#ifdef _WIN32\n    int count = 0, total = 0;"
    )
    correction = create_edit_turn("#ifdef _WIN32\n    int count = 0,", "    int count = 0;\n#ifdef _WIN32\n    int")
    with ModelServer(only_for_windows, correction, ACCEPT) as model:
        assert bot(event, base_url=model.url).outcome == "fixed"
    assert "CI failed on Windows" in model.requests[0].text and "The build fails" in model.requests[1].text
    [pull] = bot.github.bot_pulls
    assert "Not built on Windows. `cc for Windows` shows CI's error" in pull["body"]
    assert "| Not checked | build (windows-latest) |" in pull["body"]


def test_unreproduced_error_gets_a_suggestion_that_is_committed_only_on_request(bot):
    pull, event = fail_on_windows(bot, MSVC_ERROR.format(line=1, name="sdk_name"))
    with ModelServer(create_edit_turn("total", "1"), ACCEPT) as model:
        first, second = (bot(event, base_url=model.url, delivery="commit") for _ in range(2))
    assert (first.outcome, first.outputs["patch"], second.outcome) == ("not_reproduced", "", "skipped")
    assert "sdk_name" in model.requests[0].text and bot.github.branches["topic"] == pull["head"]["sha"]
    [comment], [trajectory] = bot.github.bot_comments, load_trajectories(bot)
    assert "Suggestion, not built on Windows" in comment["body"] and "+    count += 1;" in comment["body"]
    assert trajectory.reward is None and not bot.github.bot_pulls
    assert bot(bot.post_command(pull, "/compile-fix apply\r\n\r\nOn Monday, a bot wrote:")).outcome == "fixed"


def test_suggestion_that_the_review_rejects_is_not_shown(bot):
    _, event = fail_on_windows(bot, MSVC_ERROR.format(line=1, name="sdk_name"))
    with ModelServer(create_edit_turn("total", "1"), {"accept": False, "reason": "A guess."}) as model:
        result = bot(event, base_url=model.url)
    assert "no acceptable suggestion" in result.message and "count += 1" not in result.summary
    assert load_trajectories(bot)[0].reward is None
