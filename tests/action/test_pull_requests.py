"""Merge commits, the bot's comment and forks, tested through the `publish` mode."""

from compile_fix.github.comments import MARKER
from tests.support.github import Job, create_job_log
from tests.support.github.action import BROKEN, ERROR, FIXED, create_run_event


def test_the_fix_is_committed_on_the_head_without_the_bases_commits(bot):
    base = bot.github.push({"NEWS": "Later"})
    pull, run = bot.open_failing_pull(start=bot.green)
    bot.store_verified_repair(run["head_sha"], merged_with=base)
    bot.run_publish_mode(create_run_event(run))
    [bot_pull], [comment] = bot.github.bot_pulls, bot.github.bot_comments
    assert bot_pull["base"]["ref"] == "topic" and bot_pull["html_url"] in comment["body"]
    assert bot.github.run_git_text("diff", "--name-only", pull["head"]["sha"], bot_pull["head"]["sha"]) == "main.c"


def test_fix_to_code_that_only_the_base_has_requests_a_branch_update(bot):
    base = bot.github.push({"caller.c": "old();\n"})
    _, run = bot.open_failing_pull(start=bot.green)
    bot.store_verified_repair(run["head_sha"], {"caller.c": "new();\n"}, merged_with=base)
    assert bot.run_publish_mode(create_run_event(run)).outcome == "skipped"
    assert "update the branch" in bot.github.bot_comments[0]["body"] and not bot.github.bot_pulls


def test_logged_base_is_trusted_only_if_it_is_on_the_base_branch(bot):
    unmerged = bot.github.push({"NEWS": "Not merged"}, "elsewhere")
    latest = bot.github.push({"NEWS": "Later"})
    _, run = bot.open_failing_pull(start=bot.green)
    head = run["head_sha"]
    for logged_base, expected_base in ((unmerged, latest), (bot.green, bot.green)):
        log = create_job_log(ERROR, merged=(head, logged_base))
        run = bot.github.add_run(head, "topic", event="pull_request", jobs=[Job(log=log)])
        bot.store_verified_repair(head, merged_with=expected_base)
        bot.github.may_open_pulls = False
        assert f"merged with {expected_base[:7]}" in bot.run_publish_mode(create_run_event(run)).summary


def test_conflict_with_the_base_is_reported(bot):
    bot.github.push({"main.c": "int main(void) { return 1; }\n"})
    assert "conflicts with its base" in bot(create_run_event(bot.open_failing_pull(start=bot.green)[1])).message


def test_command_gets_a_reaction_first_and_a_single_comment(bot):
    pull, run = bot.open_failing_pull(draft=True)
    forged = bot.github.add_comment(pull["number"], f"Mine\n\n{MARKER}", "visitor")
    bot.store_verified_repair(run["head_sha"], merged_with=pull["base"]["sha"])
    bot.run_publish_mode(bot.post_command(pull))
    assert bot.github.requests[1].endswith("/reactions") and len(bot.github.requests) < 25
    bot.github.push({"README": "More"}, "topic")
    bot.run_publish_mode(bot.post_command(pull))
    [comment] = bot.github.bot_comments
    assert "No finished run" in comment["body"] and forged["body"].startswith("Mine")


def test_command_repeats_the_repair_after_its_pull_request_was_closed(bot):
    pull, run = bot.open_failing_pull()
    bot.store_verified_repair(run["head_sha"], merged_with=pull["base"]["sha"])
    bot.run_publish_mode(create_run_event(run))
    bot.github.bot_pulls[0]["state"] = "closed"
    bot.store_verified_repair(
        run["head_sha"], {"main.c": BROKEN.replace("bool", "int")}, merged_with=pull["base"]["sha"]
    )
    bot.run_publish_mode(bot.post_command(pull, "/compile-fix use int"))
    assert [bot_pull["state"] for bot_pull in bot.github.bot_pulls] == ["closed", "open"]


def request_fork_repair(bot, files):
    pull, run = bot.open_failing_pull(fork=True)
    bot.store_verified_repair(run["head_sha"], files, merged_with=pull["base"]["sha"])
    return pull, bot.post_command(pull, f"/compile-fix {run['head_sha']}")


def test_a_fork_gets_suggestions_once(bot):
    pull, event = request_fork_repair(bot, {"main.c": FIXED})
    bot.github.inject("POST pulls/1/reviews", after=True)
    assert [bot.run_publish_mode(event).outcome for _ in range(2)] == ["fixed", "fixed"]
    [review] = bot.github.reviews
    assert (review["commit_id"], review["event"], review["comments"][0]["line"]) == (pull["head"]["sha"], "COMMENT", 1)
    assert review["comments"][0]["body"].startswith("```suggestion\n#include <stdbool.h>\nint main(void)\n```")
    assert list(bot.github.branches) == ["main"] and len(bot.github.bot_comments) == 1


def test_fork_gets_a_diff_if_the_fix_is_outside_its_hunks(bot):
    _, event = request_fork_repair(bot, {"main.c": FIXED, "Makefile": "app: main.o\n"})
    bot.run_publish_mode(event)
    assert not bot.github.reviews and "+app: main.o" in bot.github.bot_comments[0]["body"]


def test_rejected_review_request_falls_back_to_a_diff(bot):
    _, event = request_fork_repair(bot, {"main.c": FIXED})
    bot.github.inject("POST pulls/1/reviews", 422)
    bot.run_publish_mode(event)
    assert "git apply" in bot.github.bot_comments[0]["body"]


def test_push_to_the_fork_after_the_command_prevents_the_review(bot):
    pull, event = request_fork_repair(bot, {"main.c": FIXED})
    bot.github.inject("GET actions/artifacts", call=lambda: pull["head"].update(sha="b" * 40))
    assert "is no longer at" in bot.run_publish_mode(event).message and not bot.github.reviews
