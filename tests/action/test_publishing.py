"""Publishing rules and GitHub failures, tested through the `publish` mode, which needs no build."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import run_git
from tests.support.github import Job, create_job_log
from tests.support.github.action import BROKEN, ERROR, FIXED, WORKFLOW_PATH, create_run_event


@pytest.fixture
def run(bot):
    """A failed run on main, whose repair is verified."""
    run = bot.push_failing_commit()
    bot.store_verified_repair(run["head_sha"])
    return run


def publish_new_failure(bot, files, output=ERROR):
    run = bot.push_failing_commit(files, output)
    bot.store_verified_repair(run["head_sha"])
    return bot.run_publish_mode(create_run_event(run))


def test_pull_request_starts_with_the_error_and_has_the_verified_tree(bot, run):
    result = bot.run_publish_mode(create_run_event(run))
    [pull] = bot.github.bot_pulls
    assert (result.outcome, result.outputs["pull-request-url"]) == ("fixed", pull["html_url"])
    assert (pull["title"], pull["base"]["ref"]) == ("Fix undeclared name in main.c", "main")
    parts = [
        "main.c:3:5: error: unknown type name 'bool'",
        "A header is missing.",
        "+#include <stdbool.h>",
        "from clean",
    ]
    offsets = [pull["body"].index(part) for part in (*parts, "Not reviewed", "maintainer approves")]
    assert offsets == sorted(offsets) and offsets[0] < 10
    assert bot.github.run_git_text("rev-parse", pull["head"]["sha"] + "^") == run["head_sha"]
    assert bot.github.run_git_text("diff", "--name-only", "main", pull["head"]["sha"]) == "main.c"
    assert bot.read_file(pull, "main.c") == FIXED.encode()


def test_modes_renames_crlf_and_other_encodings_are_preserved(bot):
    latin = b"/* caf\xe9 */\r\nint one;\r\n"
    run_git(bot.github.clone, "config", "core.fileMode", "true")
    (bot.github.clone / "gen.sh").write_text("exit 1\n")
    (bot.github.clone / "gen.sh").chmod(0o755)
    run = bot.push_failing_commit({"dos file.c": latin, "old.h": "int kept;\n" * 9})
    changes = {"dos file.c": latin + b"int two;\r\n", "gen.sh": "exit 0\n", "old.h": None, "né/w.h": "int kept;\n" * 9}
    bot.store_verified_repair(run["head_sha"], changes)
    bot.run_publish_mode(create_run_event(run))
    [pull] = bot.github.bot_pulls
    assert bot.github.run_git_text("rev-parse", pull["head"]["sha"] + "^{tree}") == run_git(
        bot.github.clone, "write-tree"
    )
    assert bot.github.run_git_text("ls-tree", pull["head"]["sha"], "gen.sh").startswith("100755")
    assert bot.read_file(pull, "dos file.c") == changes["dos file.c"]


def test_file_with_a_crlf_attribute_is_committed_with_lf(bot):
    run = bot.push_failing_commit({".gitattributes": "*.c text eol=crlf\n"})
    patch = b"--- a/main.c\n+++ b/main.c\n@@ -1,2 +1,3 @@\n+#include <stdbool.h>\r\n int main(void)\r\n {\r\n"
    bot.store_verified_repair(run["head_sha"], patch=patch)
    bot.run_publish_mode(create_run_event(run))
    assert bot.read_file(bot.github.bot_pulls[0], "main.c") == FIXED.encode()


def test_commit_has_no_explicit_author_by_default(bot, run):
    bot.run_publish_mode(create_run_event(run), sign_off="true")
    shown = bot.github.run_git_text("show", "-s", "--format=%an%n%B", bot.github.bot_pulls[0]["head"]["sha"])
    assert shown.startswith("GitHub\n") and "Signed-off-by: github-actions[bot] <" in shown


def test_author_sign_off_and_message_can_be_chosen(bot, run):
    bot.run_publish_mode(
        create_run_event(run), sign_off="true", commit_author="Build <b@example.com>", commit_message="fix: {title}"
    )
    shown = bot.github.run_git_text("show", "-s", "--format=%ae%n%B", bot.github.bot_pulls[0]["head"]["sha"])
    assert shown.startswith("b@example.com\nfix: Fix undeclared") and shown.endswith(
        "Signed-off-by: Build <b@example.com>"
    )


def test_the_same_event_twice_gives_one_pull_request(bot, run):
    first, second = bot.run_publish_mode(create_run_event(run)), bot(create_run_event(run))
    assert (second.outcome, second.outputs["pull-request-url"]) == ("skipped", first.outputs["pull-request-url"])
    assert len(bot.github.bot_pulls) == 1


def test_concurrent_runs_open_one_pull_request(bot, run):
    first = bot.start_process(create_run_event(run), mode="publish")
    second = bot.start_process(create_run_event(run), mode="publish")
    with ThreadPoolExecutor() as pool:
        assert [result.status for result in pool.map(bot.wait_for_process, (first, second))] == [0, 0]
    assert len(bot.github.bot_pulls) == 1 and len(bot.github.branches) == 2


def test_failure_is_identified_by_its_key_not_its_wording_or_commit(bot, run):
    bot.run_publish_mode(create_run_event(run))
    clang = "/x/main.c:4:5: error: use of undeclared identifier 'bool'"
    assert publish_new_failure(bot, {"README": "More"}, clang).outcome == "skipped"
    assert publish_new_failure(bot, {"README": "Most"}, "lib.c:9:1: error: expected ';'").outcome == "fixed"
    assert [pull["state"] for pull in bot.github.bot_pulls] == ["open", "open"]


def test_a_pull_request_that_a_person_closed_stays_closed(bot, run):
    bot.run_publish_mode(create_run_event(run))
    bot.github.bot_pulls[0]["state"] = "closed"
    assert "A person closed" in bot.run_publish_mode(create_run_event(run)).message
    assert "A person closed" in publish_new_failure(bot, {"README": "More"}).message
    assert len(bot.github.bot_pulls) == 1


def test_green_run_closes_the_pull_request_and_allows_a_new_one(bot, run):
    bot.run_publish_mode(create_run_event(run))
    green = bot.github.add_run(bot.github.push({"main.c": FIXED}), conclusion="success")
    assert "withdrawn" in bot(create_run_event(green)).message
    assert bot.github.bot_pulls[0]["state"] == "closed" and list(bot.github.branches) == ["main"]
    assert publish_new_failure(bot, {}).outcome == "fixed"


@pytest.mark.parametrize("case", ["another workflow", "an older commit", "a person's commit", "a dry run"])
def test_unrelated_green_run_keeps_the_pull_request_open(bot, run, case):
    bot.run_publish_mode(create_run_event(run))
    [pull] = bot.github.bot_pulls
    if case == "a person's commit":
        bot.github.push({"README": "Mine"}, pull["head"]["ref"])
    sha = bot.green if case == "an older commit" else bot.github.push({"main.c": FIXED})
    green = bot.github.add_run(sha, conclusion="success", workflow_id=8 if case == "another workflow" else 7)
    bot(create_run_event(green), mode="dry-run" if case == "a dry run" else "")
    assert pull["state"] == "open" and pull["head"]["ref"] in bot.github.branches


def test_existing_branch_is_never_overwritten(bot, run):
    branch = f"compile-fix/main-{run['head_sha'][:7]}"
    existing_commit = bot.github.push({"README": "Mine"}, branch)
    assert "never overwritten" in bot.run_publish_mode(create_run_event(run)).message
    assert bot.github.branches[branch] == existing_commit and not bot.github.pulls


def test_nothing_is_published_if_the_head_changes_during_the_repair(bot, run):
    bot.github.inject("GET actions/artifacts", call=lambda: bot.github.push({"README": "More"}))
    result = bot.run_publish_mode(create_run_event(run))
    assert "is no longer at" in result.message and not bot.github.writes
    assert b"stdbool" in (bot.workspace / result.outputs["patch"]).read_bytes()


def test_branch_is_kept_if_actions_may_not_open_pull_requests(bot, run):
    bot.github.may_open_pulls = False
    result = bot.run_publish_mode(create_run_event(run))
    assert result.status == 0 and "Allow GitHub Actions to create and approve pull requests" in result.summary
    assert f"/compare/main...{result.outputs['branch']}?expand=1&title=Fix" in result.summary
    assert result.outputs["branch"] in bot.github.branches


@pytest.mark.parametrize("write", ["git/blobs", "git/trees", "git/commits", "git/refs", "pulls", "issues/1/comments"])
def test_a_connection_dropped_after_a_write_publishes_nothing_twice(bot, write):
    pull, run = bot.open_failing_pull()
    bot.store_verified_repair(run["head_sha"], merged_with=pull["base"]["sha"])
    bot.github.inject(f"POST {write}", after=True)
    assert bot.run_publish_mode(create_run_event(run)).outcome == "fixed"
    assert (len(bot.github.bot_pulls), len(bot.github.bot_comments), len(bot.github.branches)) == (1, 1, 3)


def test_an_outage_keeps_the_patch_and_the_next_run_finishes(bot, run):
    bot.github.inject("POST pulls", 503, times=5)
    failed = bot.run_publish_mode(create_run_event(run))
    assert (failed.status, failed.outcome) == (3, "error") and "+#include <stdbool.h>" in failed.summary
    assert bot.run_publish_mode(create_run_event(run)).outcome == "fixed" and len(bot.github.bot_pulls) == 1


def test_optional_requests_may_fail(bot):
    pull, run = bot.open_failing_pull(draft=True)
    bot.store_verified_repair(run["head_sha"], merged_with=pull["base"]["sha"])
    bot.github.inject("POST issues/comments/.*/reactions|GET actions/artifacts", 403, times=9)
    assert bot.run_publish_mode(bot.post_command(pull)).outcome == "fixed"


@pytest.mark.parametrize(
    ("patch", "expected_text"),
    [
        (
            f"--- a/{WORKFLOW_PATH}\n+++ b/{WORKFLOW_PATH}\n@@ -1,2 +1,2 @@\n-name: CI\n+name: Other\n"
            " on: [push, pull_request]\n",
            ".github",
        ),
        ("--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+x\n", "outside"),
        ("--- a/main.c\n+++ b/main.c\n@@ -1 +1 @@\n-absent\n+x\n", "does not apply"),
    ],
)
def test_publish_job_validates_the_patch(bot, run, patch, expected_text):
    bot.store_verified_repair(run["head_sha"], patch=patch.encode())
    result = bot.run_publish_mode(create_run_event(run))
    assert result.status == 2 and expected_text in result.message and not bot.github.writes


def test_the_publish_job_takes_only_the_patch_verified_for_its_event(bot, run):
    (bot.store / "repair/fix.patch").write_text("Changed")
    assert "not the patch" in bot.run_publish_mode(create_run_event(run)).message
    bot.store_verified_repair(bot.green)
    assert "another commit" in bot.run_publish_mode(create_run_event(run)).message
    assert not bot.github.writes


def test_large_log_and_patch_fit_in_the_body(bot):
    run = bot.push_failing_commit(output="\n".join(f"main.c:{n}:1: error: {'long ' * 400}{n}" for n in range(1, 300)))
    bot.store_verified_repair(run["head_sha"], {"main.c": FIXED + f"// {'x' * 200}\n" * 1500})
    bot.run_publish_mode(create_run_event(run))
    assert "too long to show" in bot.github.bot_pulls[0]["body"]


def test_error_in_a_long_log_is_shown_in_full(bot):
    noise = "lib.c:1:1: warning: error handling is unused\n" * 50_000
    run = bot.push_failing_commit(output=f"{noise}{ERROR}\n{noise}")
    bot.store_verified_repair(run["head_sha"])
    assert ERROR.partition("\nmake")[0] in bot.run_publish_mode(create_run_event(run)).summary


def test_server_url_may_be_a_file_url(bot, run):
    assert (
        bot.run_publish_mode(create_run_event(run), env={"GITHUB_SERVER_URL": bot.github.root.as_uri()}).outcome
        == "fixed"
    )


def test_a_push_run_and_a_pull_request_run_of_one_commit_share_a_repair(bot):
    pull, run = bot.open_failing_pull({"main.c": BROKEN})
    pushed = bot.github.add_run(
        run["head_sha"], "topic", jobs=[Job(log=create_job_log("other.c:1:1: error: worded so"))]
    )
    bot.store_verified_repair(run["head_sha"])
    bot.run_publish_mode(create_run_event(pushed))
    bot(create_run_event(run))
    [bot_pull], [comment] = bot.github.bot_pulls, bot.github.bot_comments
    assert comment["issue"] == pull["number"] and bot_pull["html_url"] in comment["body"]
