"""Follow-ups, overrides and notes that need real builds."""

import pytest

from compile_fix import sandbox
from compile_fix.action import attempt
from compile_fix.job import JobReplay
from tests.action.test_delivery import fail_on_head, read_source
from tests.action.test_repairs import ACCEPT, UNDECLARED, UNDECLARED_ERROR, create_edit_turn, load_trajectories
from tests.support import create_repository, run_git
from tests.support.github import Job, create_job_log
from tests.support.github.action import BROKEN, ERROR, WORKFLOW, WORKFLOW_PATH, create_run_event
from tests.support.models import ModelServer

pytestmark = pytest.mark.usefixtures("image")


def test_hint_reaches_the_model_with_the_projects_rules_and_shares_the_budget(bot):
    bot.github.add_run(bot.github.push({"AGENTS.md": "Rule from main."}), conclusion="success")
    pull, run = bot.open_failing_pull({"main.c": BROKEN, "AGENTS.md": "Rule from the branch.\n" * 2})
    assert bot(create_run_event(run), delivery="commit").outcome == "fixed"
    assert "Only a model" in bot(bot.post_command(pull, "/compile-fix use int")).message
    with ModelServer(create_edit_turn("bool done", "int done"), ACCEPT) as model:
        inputs = {"base_url": model.url, "instructions": "Rule from the input.", "max_steps": 2}
        assert bot(bot.post_command(pull, "/compile-fix use int"), **inputs).outcome == "fixed"
        assert "used up the budget" in bot(bot.post_command(pull, "/compile-fix use long"), **inputs).message
    solver_prompt, review_prompt = (request.text for request in model.requests)
    for text in ("use int", "+#include <stdbool.h>", "Rule from the input.\n\nRule from main."):
        assert text in solver_prompt
    assert "Rule from the input" not in review_prompt and read_source(bot) == BROKEN.replace("bool", "int")
    first, revision = sorted(load_trajectories(bot), key=lambda trajectory: len(trajectory.facts.labels))
    assert (revision.facts.notes["first_episode"], revision.label.feedback) == (first.trajectory_id, "use int")


def test_patch_that_a_rebase_dropped_is_verified_again_without_a_model(bot):
    bot.github.add_run(bot.green, conclusion="success")
    pull, _ = bot.open_failing_pull({"main.c": UNDECLARED}, author="dependabot[bot]")
    with ModelServer(create_edit_turn("answer", "count"), ACCEPT) as model:
        for version in "12":
            bot.github.push({"main.c": UNDECLARED, "version": version}, "topic", start=bot.green)
            event = create_run_event(fail_on_head(bot, pull, UNDECLARED_ERROR))
            result = bot(event, base_url=model.url, delivery="commit")
            assert result.outcome == "fixed" and "count > 1" in read_source(bot)
    assert len(model.requests) == 2 and "verified again" in result.summary


def test_command_overrides_the_triage(bot):
    pull, run = bot.open_failing_pull()
    run = fail_on_head(bot, pull, "FAIL: parse")
    assert bot(create_run_event(run)).outcome == "skipped" and not bot.github.writes
    assert bot(bot.post_command(pull)).outcome == "fixed" and "bool" in bot.github.bot_pulls[0]["body"]


def test_next_failed_job_is_repaired_if_the_first_is_not_reproduced(bot):
    jobs = [Job("analyze", create_job_log("other.c:1:1: error: expected ';'")), Job(log=create_job_log(ERROR))]
    event = create_run_event(bot.push_failing_commit(jobs=jobs))
    assert bot(event, mode="repair").outcome == bot.run_publish_mode(event).outcome == "fixed"
    assert "| Not checked | analyze |" in bot.github.bot_pulls[0]["body"]


def test_pull_request_names_unfetched_files_and_the_missing_package(bot, monkeypatch):
    fix_build = attempt.pipeline.fix_build
    monkeypatch.setattr(
        attempt.pipeline,
        "fix_build",
        lambda *args, **kwargs: fix_build(*args, **kwargs).replace(missing_packages=("bison",)),
    )
    for name in ("private", "vendor"):
        source = create_repository(bot.directory / name, {"flags": "-O2\n"})
        run_git(bot.github.clone, "-c", "protocol.file.allow=always", "submodule", "add", source, name)
    source.rename(bot.github.root / "acme/vendor.git")
    files = {
        WORKFLOW_PATH: WORKFLOW.replace("@v6", "@v6\n        with: {submodules: true}").replace(
            "make", "cat vendor/flags && make"
        ),
        ".gitmodules": "".join(f'[submodule "{n}"]\npath = {n}\nurl = ../{n}.git\n' for n in ("private", "vendor")),
    }
    assert bot(create_run_event(bot.push_failing_commit(files))).outcome == "fixed"
    body = bot.github.bot_pulls[0]["body"]
    assert "submodule `private` could not" in body and "`vendor`" not in body
    assert f"In `{WORKFLOW_PATH}`, add `- run: sudo apt-get install -y bison`" in body and "step `Run cat" in body


def test_different_runner_release_is_reported_with_the_label_to_use(bot, image, monkeypatch):
    choose_environment = JobReplay.choose_environment
    monkeypatch.setattr(sandbox, "get_engine_platform", lambda: ("Ubuntu 26.04 LTS", "x86_64"))
    monkeypatch.setattr(  # the stock image cannot be pulled in a test
        JobReplay, "choose_environment", lambda *args: choose_environment(*args).replace(image=image, tools=())
    )
    assert "`runs-on: ubuntu-24.04`" in bot(create_run_event(bot.push_failing_commit()), image="").summary
