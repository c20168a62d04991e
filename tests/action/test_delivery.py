"""The `delivery` input, `/compile-fix apply`, follow-ups and other bots' branches, through the `publish` mode."""

import pytest

from compile_fix.github.metadata import RepairMetadata
from compile_fix.records import (
    BreakCause,
    Environment,
    ExitCause,
    Outcome,
    Recipe,
    Review,
    Source,
    Task,
    Verdict,
    VersionChange,
)
from tests.support.github import Job, create_job_log
from tests.support.github.action import BROKEN, ERROR, FIXED, create_run_event

REVISED = BROKEN.replace("bool", "int")


def publish_repair(bot, pull, run, files=None, *, result_fields=None, **inputs):
    bot.store_verified_repair(run["head_sha"], files, merged_with=pull["base"]["sha"], **result_fields or {})
    return bot.run_publish_mode(create_run_event(run), **inputs)


def fail_on_head(bot, pull, output=ERROR):
    branch = pull["head"]["ref"]
    return bot.github.add_run(
        bot.github.branches[branch], branch, event="pull_request", jobs=[Job(log=create_job_log(output))]
    )


def list_commits(bot, start, branch="topic"):
    return bot.github.run_git_text("rev-list", f"{start}..{branch}").split()


def read_source(bot, branch="topic"):
    return bot.github.run_git_bytes("show", f"{branch}:main.c").decode()


def test_commit_delivery_adds_one_commit_even_if_the_event_repeats(bot):
    pull, run = bot.open_failing_pull()
    bot.github.inject("PATCH git/refs", after=True)
    assert [publish_repair(bot, pull, run, delivery="commit").outcome for _ in range(2)] == ["fixed", "skipped"]
    [commit], [comment] = list_commits(bot, run["head_sha"]), bot.github.bot_comments
    assert read_source(bot) == FIXED and commit[:7] in comment["body"] and not bot.github.bot_pulls


def test_commit_delivery_keeps_a_concurrent_push(bot):
    pull, run = bot.open_failing_pull()
    bot.github.inject("PATCH git/refs", call=lambda: bot.github.push({"README": "Mine"}, "topic"))
    assert "nothing was committed" in publish_repair(bot, pull, run, delivery="commit").message
    assert read_source(bot) == BROKEN and not bot.github.bot_pulls


def test_commit_delivery_opens_a_pull_request_for_the_default_or_a_protected_branch(bot):
    pull, run = bot.open_failing_pull()
    bot.github.inject("PATCH git/refs", 422, message="Protected branch")
    assert "Protected branch" in publish_repair(bot, pull, run, delivery="commit").summary
    run = bot.push_failing_commit()
    bot.store_verified_repair(run["head_sha"])
    bot.run_publish_mode(create_run_event(run), delivery="commit")
    assert [pull["base"]["ref"] for pull in bot.github.bot_pulls] == ["topic", "main"]
    assert read_source(bot) == read_source(bot, "main") == BROKEN


def test_failing_checks_make_a_draft_and_never_a_commit(bot):
    review = Review(accepted=True, reason="Right.", blames_commit=True)
    verdict = Verdict(compiles=True, review=review, regressed_checks={"Unit": "x"}, skipped_checks=("Lint",))
    publish_repair(bot, *bot.open_failing_pull(), result_fields={"verdict": verdict}, delivery="commit")
    [draft] = bot.github.bot_pulls
    assert draft["draft"] and "| Failed: Unit |" in draft["body"] and "| Not checked | Lint |" in draft["body"]


@pytest.mark.parametrize("delivery", ["pull-request", "suggestion"])
def test_apply_commits_the_offer_once_and_only_for_a_writer(bot, delivery):
    pull, run = bot.open_failing_pull()
    publish_repair(bot, pull, run, delivery=delivery)
    assert len(bot.github.reviews) == (delivery == "suggestion")
    assert bot(bot.post_command(pull, "/compile-fix apply", "visitor")).outcome == "skipped"
    assert read_source(bot) == BROKEN
    event = bot.post_command(pull, "/compile-fix apply")
    assert [bot(event).outcome for _ in range(2)] == ["fixed", "skipped"]
    [commit], [comment] = list_commits(bot, run["head_sha"]), bot.github.bot_comments
    assert read_source(bot) == FIXED and commit[:7] in comment["body"]


@pytest.mark.parametrize("delivery", ["pull-request", "suggestion"])
def test_apply_refuses_if_the_head_has_moved(bot, delivery):
    pull, run = bot.open_failing_pull()
    publish_repair(bot, pull, run, delivery=delivery)
    head = bot.github.push({"README": "More"}, "topic")
    assert "has changed" in bot(bot.post_command(pull, "/compile-fix apply")).message
    assert bot.github.branches["topic"] == head


def test_apply_ignores_metadata_from_a_person_without_write_permission(bot):
    pull, run = bot.open_failing_pull()
    publish_repair(bot, pull, run, delivery="suggestion")
    bot.github.bot_comments[0]["user"] = {"login": "visitor", "type": "User"}
    assert "No patch is on offer" in bot(bot.post_command(pull, "/compile-fix apply")).message


def test_unreviewed_suggestion_is_only_a_comment_until_it_is_applied(bot):
    pull, run = bot.open_failing_pull()
    fields = {"outcome": Outcome.REJECTED, "message": "It needs a review."}
    first, second = (publish_repair(bot, pull, run, result_fields=fields, delivery="commit") for _ in range(2))
    assert (first.outcome, first.outputs["patch"], second.outcome) == ("rejected", "", "skipped")
    [comment] = bot.github.bot_comments
    for text in ("unknown type name", "Cause:", "Unreviewed suggestion", "+#include <stdbool.h>", "/compile-fix apply"):
        assert text in comment["body"]
    assert read_source(bot) == BROKEN and not bot.github.bot_pulls
    bot(bot.post_command(pull, "/compile-fix apply"))
    assert read_source(bot) == FIXED


def test_pull_request_for_an_upgrade_names_the_versions(bot):
    upgrade = VersionChange(name="zod", old="3.0.0", new="4.0.0", file="package.json")
    recipe = Recipe(environment=Environment(kind="image"))
    task = Task(source=Source(repository="widget"), recipe=recipe, upgrades=(upgrade,))
    fields = {"task": task, "break_cause": BreakCause.DEPENDENCY_UPGRADE}
    publish_repair(bot, *bot.open_failing_pull(), result_fields=fields)
    [pull] = bot.github.bot_pulls
    assert pull["title"] == "Migrate to zod 4.0.0" and "`zod` from 3.0.0 to 4.0.0. Check for changed" in pull["body"]


def test_publish_job_enforces_protected_paths(bot):
    result = publish_repair(bot, *bot.open_failing_pull(), protected_paths="vendor/**,\n*.c")
    assert result.status == 2 and "main.c" in result.message and not bot.github.writes


def test_existing_branch_named_compile_fix_changes_the_prefix(bot):
    bot.github.push({}, "compile-fix")
    pull, run = bot.open_failing_pull()
    assert [publish_repair(bot, pull, run).outcome for _ in range(2)] == ["fixed", "skipped"]
    assert bot.github.bot_pulls[0]["head"]["ref"].startswith("compile-fix-bot/topic-")


@pytest.mark.parametrize("origin", ["original", "repair", "review"])
def test_hint_revises_the_repair_with_one_new_commit(bot, origin):
    pull, run = bot.open_failing_pull()
    publish_repair(bot, pull, run)
    [repair_pull] = bot.github.bot_pulls
    name, payload = bot.post_command(pull if origin == "original" else repair_pull, "/compile-fix use int")
    if origin == "review":
        name, payload["pull_request"] = "pull_request_review_comment", {"number": payload.pop("issue")["number"]}
    bot.store_verified_repair(run["head_sha"], {"main.c": REVISED}, merged_with=pull["base"]["sha"])
    assert [bot.run_publish_mode((name, payload)).outcome for _ in range(2)] == ["fixed", "skipped"]
    branch = repair_pull["head"]["ref"]
    assert read_source(bot, branch) == REVISED and len(list_commits(bot, run["head_sha"], branch)) == 2
    bot(bot.post_command(pull, "/compile-fix apply"))
    assert read_source(bot) == REVISED and len(bot.github.bot_pulls) == 1


def test_hint_never_replaces_a_persons_commit(bot):
    publish_repair(bot, *bot.open_failing_pull())
    [repair_pull] = bot.github.bot_pulls
    head = bot.github.push({"README": "Mine"}, repair_pull["head"]["ref"])
    assert "A person has added" in bot(bot.post_command(repair_pull, "/compile-fix use int")).message
    assert "A person has added" in bot(create_run_event(fail_on_head(bot, repair_pull))).message
    assert bot.github.branches[repair_pull["head"]["ref"]] == head


@pytest.mark.parametrize("delivery", ["pull-request", "commit"])
def test_failure_on_the_bots_commit_is_retried_once(bot, delivery):
    pull, run = bot.open_failing_pull()
    publish_repair(bot, pull, run, result_fields={"tokens": 5}, delivery=delivery)
    pull = bot.github.bot_pulls[0] if delivery == "pull-request" else pull
    second_run = fail_on_head(bot, pull, "lib.c:1:1: error: expected ';'")
    assert publish_repair(bot, pull, second_run, {"lib.c": "int a;\n"}, result_fields={"tokens": 7}).outcome == "fixed"
    assert "has stopped" in bot(create_run_event(fail_on_head(bot, pull))).message
    assert len(list_commits(bot, run["head_sha"], pull["head"]["ref"])) == 2
    [comment] = [comment for comment in bot.github.bot_comments if comment["issue"] == pull["number"]]
    assert "has stopped" in comment["body"] and RepairMetadata.parse_body(comment["body"]).tokens == 12


def test_commit_that_a_person_dropped_is_not_repeated(bot):
    pull, run = bot.open_failing_pull()
    publish_repair(bot, pull, run, delivery="commit")
    bot.github.push({"README": "More"}, "topic", start=run["head_sha"])
    assert "already committed" in publish_repair(bot, pull, fail_on_head(bot, pull), delivery="commit").message


def test_commits_for_dependabot_allow_rebases_and_are_limited(bot):
    pull, run = bot.open_failing_pull(author="dependabot[bot]")
    for count in range(5):
        assert publish_repair(bot, pull, run, delivery="commit").outcome == "fixed"
        assert "[dependabot skip]" in bot.github.run_git_text("show", "-s", "--format=%B", "topic")
        bot.github.push({"main.c": BROKEN, "version": str(count)}, "topic", start=bot.green)
        run = fail_on_head(bot, pull)
    assert "has stopped" in publish_repair(bot, pull, run, delivery="commit").message


def test_rebase_by_renovate_replaces_the_repairs_pull_request(bot):
    pull, run = bot.open_failing_pull(author="renovate[bot]")
    publish_repair(bot, pull, run)
    bot.github.push({"main.c": BROKEN, "version": "2"}, "topic", start=bot.green)
    publish_repair(bot, pull, fail_on_head(bot, pull))
    assert [pull["state"] for pull in bot.github.bot_pulls] == ["closed", "open"]
    summary = bot(bot.post_command(pull, "/compile-fix apply")).summary
    assert "`gitIgnoredAuthors` option lists `41898282+github-actions[bot]@users.noreply.github.com`" in summary


@pytest.mark.parametrize("has_passed", [True, False])
def test_next_run_closes_a_pull_request_only_if_its_branch_has_passed_since(bot, has_passed):
    failed_commit = bot.github.push({"main.c": BROKEN})
    bot.github.add_run(failed_commit, conclusion="success")  # before the failure, as when a toolchain changes
    run = bot.github.add_run(failed_commit, event="schedule", jobs=[Job(log=create_job_log(ERROR))])
    bot.store_verified_repair(failed_commit)
    bot.run_publish_mode(create_run_event(run))
    if has_passed:
        bot.github.add_run(bot.github.push({"main.c": FIXED}), conclusion="success")
    bot(create_run_event(bot.push_failing_commit({"README": "More"}, "FAIL: parse")))
    assert bot.github.bot_pulls[0]["state"] == ("closed" if has_passed else "open")


def test_job_that_replaced_a_pending_one_repairs_that_runs_failure(bot):
    pull, run = bot.open_failing_pull()
    bot.store_verified_repair(run["head_sha"], merged_with=pull["base"]["sha"])
    jobs = [Job(log=create_job_log("FAIL: parse"))]
    other_workflow = bot.github.add_run(run["head_sha"], "topic", jobs=jobs, workflow_id=8, path="other.yml")
    assert "in its tests" in bot.run_publish_mode(create_run_event(other_workflow)).message
    same_workflow = bot.github.add_run(run["head_sha"], "topic", jobs=jobs)
    assert bot.run_publish_mode(create_run_event(same_workflow)).outcome == "fixed"
    assert bot.run_publish_mode(create_run_event(run)).outcome == "skipped" and len(bot.github.bot_pulls) == 1


def test_provider_error_reaches_the_comment_and_does_not_block_a_retry(bot):
    pull, run = bot.open_failing_pull()
    fields = {"outcome": Outcome.ERROR, "exit_cause": ExitCause.PROVIDER_FAULT, "message": "The key was rejected."}
    assert publish_repair(bot, pull, run, result_fields=fields).status == 3
    assert "The key was rejected." in bot.github.bot_comments[0]["body"]
    assert publish_repair(bot, pull, run).outcome == "fixed" and len(bot.github.bot_comments) == 1


def test_revision_needs_a_writer_and_keeps_a_concurrent_push(bot):
    pull, run = bot.open_failing_pull()
    publish_repair(bot, pull, run, delivery="commit")
    bot.store_verified_repair(run["head_sha"], {"main.c": REVISED}, merged_with=pull["base"]["sha"])
    assert "write permission" in bot.run_publish_mode(bot.post_command(pull, "/compile-fix use int", "visitor")).message
    bot.github.inject("PATCH git/refs", call=lambda: bot.github.push({"README": "Mine"}, "topic"))
    assert "nothing was committed" in bot.run_publish_mode(bot.post_command(pull, "/compile-fix use int")).message
    assert read_source(bot) == FIXED
