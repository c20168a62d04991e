"""Authorization and filtering of events. No test here runs a build."""

import json

import pytest

from tests.support.github import Job, create_job_log
from tests.support.github.action import BROKEN, ERROR, WORKFLOW, WORKFLOW_PATH, create_run_event
from tests.support.github.state import format_past_time


def assert_skipped(bot, result, reason):
    assert (result.status, result.outcome) == (0, "skipped")
    assert reason in result.message and "skipped" in result.summary
    assert not bot.github.writes and not bot.store.exists()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"conclusion": "cancelled"}, "did not fail"),
        ({"conclusion": None}, "did not fail"),
        ({"event": "merge_group"}, "did not build a branch"),
        ({"event": "pull_request_target"}, "did not build a branch"),
        ({"event": "pull_request", "fork": True}, "from a fork"),
        ({"head_repository": None}, "from a fork"),
    ],
)
def test_runs_that_are_skipped_without_a_request(bot, fields, reason):
    assert_skipped(bot, bot(create_run_event(bot.push_failing_commit(**fields))), reason)
    assert not bot.github.requests


def test_run_for_a_tag_is_skipped(bot):
    assert_skipped(bot, bot(create_run_event(bot.push_failing_commit(head_branch="v1.0"))), "tag")


def test_run_is_skipped_if_the_branch_has_a_newer_commit(bot):
    run = bot.push_failing_commit()
    bot.github.push({"README": "More"})
    assert_skipped(bot, bot(create_run_event(run)), "is no longer at")


@pytest.mark.parametrize(("fields", "reason"), [({"draft": True}, "draft"), ({"state": "closed"}, "No open pull")])
def test_drafts_and_closed_pull_requests_are_skipped(bot, fields, reason):
    assert_skipped(bot, bot(create_run_event(bot.open_failing_pull(**fields)[1])), reason)


@pytest.mark.parametrize(("fields", "reason"), [({"draft": True}, "draft"), ({"author": "other[bot]"}, "allowed-bots")])
def test_the_push_run_of_a_pull_requests_branch_follows_its_rules(bot, fields, reason):
    _, run = bot.open_failing_pull(**fields)
    assert_skipped(bot, bot(create_run_event(run | {"event": "push"})), reason)


def test_a_draft_from_the_default_branch_does_not_stop_its_repair(bot):
    bot.github.push({}, "release")
    run = bot.push_failing_commit()
    bot.github.add_pull("main", "release", draft=True)
    bot.store_verified_repair(run["head_sha"])
    assert bot.run_publish_mode(create_run_event(run)).outcome == "fixed"


def test_a_bots_pull_request_needs_the_allow_list(bot):
    pull, run = bot.open_failing_pull(author="dependabot[bot]")
    assert_skipped(bot, bot(create_run_event(run), allowed_bots="renovate[bot]"), "allowed-bots")
    bot.store_verified_repair(run["head_sha"], merged_with=pull["base"]["sha"])
    assert bot.run_publish_mode(create_run_event(run)).outcome == "fixed"


@pytest.mark.parametrize("inputs", [{}, {"build": "make"}])
def test_a_job_with_an_environment_is_not_replayed(bot, inputs):
    run = bot.push_failing_commit({WORKFLOW_PATH: WORKFLOW + "    environment: production\n"})
    assert_skipped(bot, bot(create_run_event(run), **inputs), "environment")


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("The following tests FAILED:\n  1 - parse (Failed)", "in its tests"),
        ("fatal: unable to access 'https://example.com/': Could not resolve host: example.com", "network"),
        ("main.c:1:1: fatal error: error writing to /tmp/cc.s: No space left on device", "infrastructure"),
    ],
)
def test_test_network_and_infrastructure_failures_are_reported_only_in_the_summary(bot, output, reason):
    assert_skipped(bot, bot(create_run_event(bot.push_failing_commit(output=output))), reason)


def test_expired_log_is_reported(bot):
    assert_skipped(bot, bot(create_run_event(bot.push_failing_commit(jobs=[Job(log=None)]))), "expired")


def test_delayed_log_on_a_later_page_of_jobs_is_found(bot):
    bot.github.page_size = 2
    passed = [Job(f"other {n}", conclusion="success") for n in range(4)]
    run = bot.push_failing_commit(
        jobs=[*passed, Job("a lint", create_job_log("Bad style")), Job(log=create_job_log(ERROR))]
    )
    bot.github.inject(f"GET actions/jobs/{bot.github.jobs[run['id']][-1]['id']}/logs", 404)
    bot.store_verified_repair(run["head_sha"])
    assert bot.run_publish_mode(create_run_event(run)).outcome == "fixed"


def test_captured_payloads_are_parsed(bot, shared):
    for path in (shared / "data/github/webhooks").glob("*.json"):
        payload = json.loads(path.read_text())
        if "fork" in path.name:
            payload["workflow_run"]["conclusion"] = "failure"
        assert_skipped(bot, bot((path.name.removeprefix("captured.").split(".")[0], payload)), "")


@pytest.mark.parametrize(
    ("text", "author"),
    [
        ("/compile-fix", "visitor"),
        ("/compile-fix", "helper[bot]"),
        ("/compile-fixes", "maintainer"),
        ("> /compile-fix", "maintainer"),
    ],
)
def test_other_comments_are_ignored(bot, text, author):
    bot.github.permissions["helper[bot]"] = "write"
    assert_skipped(bot, bot(bot.post_command(bot.open_failing_pull()[0], text, author)), "")


def test_edited_comment_is_ignored(bot):
    name, payload = bot.post_command(bot.open_failing_pull()[0])
    assert_skipped(bot, bot((name, payload | {"action": "edited"})), "new comment")


@pytest.mark.parametrize("text", ["/compile-fix", "/compile-fix " + "a" * 40])
def test_command_on_a_fork_requires_the_head_sha(bot, text):
    pull, _ = bot.open_failing_pull(fork=True)
    assert bot(bot.post_command(pull, text)).outcome == "skipped"
    [reply] = bot.github.bot_comments
    assert f"`/compile-fix {pull['head']['sha']}`" in reply["body"]
    assert not bot.store.exists()


def test_a_fork_is_not_built_on_a_self_hosted_runner(bot):
    pull, _ = bot.open_failing_pull(fork=True)
    result = bot(bot.post_command(pull, f"/compile-fix {pull['head']['sha']}"), {"RUNNER_ENVIRONMENT": "self-hosted"})
    assert "GitHub-hosted" in result.message and not bot.store.exists()


def test_a_command_with_no_failed_run_is_answered(bot):
    pull, run = bot.open_failing_pull()
    bot.github.add_run(run["head_sha"], "topic", event="pull_request", conclusion="success")
    bot(bot.post_command(pull))
    assert "No finished run has failed" in bot.github.bot_comments[0]["body"]


def test_daily_quota_counts_pull_requests(bot):
    bot.github.page_size = 2
    bot.github.add_pull("compile-fix/old", state="closed", created_at=format_past_time(hours=25))
    for name in ("compile-fix/a", "feature", "compile-fix/b", "compile-fix/c"):
        bot.github.add_pull(name, state="closed")
    run = bot.push_failing_commit()
    assert_skipped(bot, bot(create_run_event(run), max_repairs=3), "limit of 3")
    bot.store_verified_repair(run["head_sha"])
    assert bot.run_publish_mode(create_run_event(run), max_repairs=4).outcome == "fixed"


def test_daily_quota_counts_artifacts_except_those_of_forks(bot):
    run = bot.push_failing_commit({"main.c": BROKEN})
    for fork in (False, True):
        bot.github.add_artifact(bot.github.add_run(bot.green, fork=fork), "compile-fix-store", {})
    assert_skipped(bot, bot(create_run_event(run), max_repairs=1), "limit of 1")
    bot.store_verified_repair(run["head_sha"])
    assert bot.run_publish_mode(create_run_event(run), max_repairs=2).outcome == "fixed"


@pytest.mark.parametrize(
    ("inputs", "status", "expected_text"),
    [
        ({"mode": "fast"}, 2, "input mode"),
        ({"max_cost": "a lot"}, 2, "input max-cost"),
        ({"commit_author": "nobody"}, 2, "Name <address>"),
        ({"github_token": ""}, 2, "github-token"),
        ({"github_token": "wrong"}, 3, "Bad credentials"),
    ],
)
def test_invalid_input_is_reported_as_an_error(bot, inputs, status, expected_text):
    result = bot(create_run_event(bot.push_failing_commit()), **inputs)
    assert (result.status, result.outcome) == (status, "error")
    assert expected_text in result.message and "::error " in result.log


def test_an_unexpected_error_still_gives_outputs_and_a_summary(bot):
    bot.github.inject("GET git/ref", 200)
    result = bot(create_run_event(bot.push_failing_commit()))
    assert (result.status, result.outcome) == (3, "error") and "unexpected KeyError" in result.summary
