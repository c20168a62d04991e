"""Opens, deduplicates and closes the bot's pull requests."""

from collections.abc import Container
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from urllib.parse import quote

from compile_fix.github.client import GitHubApiError, GitHubClient, suppress_status, suppress_with_warning
from compile_fix.github.comments import CommentThread, read_metadata
from compile_fix.github.events import SkipEvent
from compile_fix.github.metadata import RepairMetadata
from compile_fix.github.resources import Artifact, PullRequest, Run
from compile_fix.github.target import BRANCH_PREFIXES, Target, get_branch_head, is_bot_pull, list_branch_pulls

STORE_ARTIFACT = "compile-fix-store"
PULLS_SETTING = '"Allow GitHub Actions to create and approve pull requests" under Settings, Actions, General'
WITHDRAWN_PREFIX = "Withdrawn:"  # matched against existing comments


class PullRequestExistsError(SkipEvent):
    def __init__(self, pull: PullRequest) -> None:
        super().__init__("A pull request that repairs this failure is already open.")
        self.pull = pull


def choose_branch_name(client: GitHubClient, target: Target, key: str, ignored: Container[int] = ()) -> str:
    """Return the repair branch's name. Raise `SkipEvent` if the failure `key` has a pull request not in `ignored`.

    The name is derived from the failed commit, so only one of two concurrent runs can create it.
    """
    name = f"{target.branch}-{target.commit[:7]}"
    bot_pulls = list(filter(is_bot_pull, client.iterate_pulls(state="all", base=target.branch)))
    same_commit = [pull for pull in bot_pulls if pull.head.ref.partition("/")[2].startswith(name)]
    same_key = [pull for pull in bot_pulls if RepairMetadata.parse_body(pull.body).key == key and not pull.merged_at]
    earlier = [pull for pull in bot_pulls if pull.number not in ignored and pull in (*same_commit, *same_key)]
    for pull in earlier:
        if pull.state == "open":
            raise PullRequestExistsError(pull)
    if earlier and not target.command and not CommentThread(client, earlier[0].number).has_comment(WITHDRAWN_PREFIX):
        raise SkipEvent("A person closed the pull request for this failure. Comment `/compile-fix` to open another.")
    prefix, fallback_prefix = BRANCH_PREFIXES
    branch = (fallback_prefix if get_branch_head(client, prefix.removesuffix("/")) else prefix) + name
    return f"{branch}-{len(same_commit) + 1}" if same_commit else branch


def list_recent_attempts(client: GitHubClient, *, current_run_id: str) -> list[Artifact]:
    """Return the stores that other runs uploaded in the last day, newest first, excluding those of forks."""
    with suppress_with_warning("the list of earlier attempts"):
        artifacts = islice(client.iterate_pages("actions/artifacts", "artifacts", name=STORE_ARTIFACT), 100)
        return [
            artifact
            for artifact in filter(_is_recent, map(Artifact.model_validate, artifacts))
            if (run := artifact.workflow_run)
            and str(run.id) != current_run_id
            and run.head_repository_id == run.repository_id
        ]
    return []


def require_daily_quota(client: GitHubClient, limit: int, *, attempt_count: int) -> None:
    """Raise `SkipEvent` at `limit` repairs a day. Pull requests count too, since a workflow may upload no store."""
    pull_count = 0
    with suppress_with_warning("the count of pull requests"):
        pull_count = sum(map(is_bot_pull, takewhile(_is_recent, client.iterate_pulls(state="all"))))
    if max(pull_count, attempt_count) >= limit:
        raise SkipEvent(f"The limit of {limit} repairs a day is reached. Increase the max-repairs input to allow more.")


def open_pull_request(
    client: GitHubClient, *, head: str, base: str, title: str, body: str, draft: bool
) -> PullRequest | None:
    """Return None if the repository's settings forbid Actions to create pull requests."""
    request = {"head": head, "base": base, "title": title, "body": body, "draft": draft}
    try:
        # A repeated request, after a lost response or from a concurrent run, is refused with status 422.
        return PullRequest.model_validate(client.send_write("POST", "pulls", request))
    except GitHubApiError as error:
        if "not permitted to create" in error.reason:
            return None
        if error.code != 422 or not (existing := list_branch_pulls(client, head)):
            raise
        return existing[0]


def list_unmodified_pulls(client: GitHubClient, **query: str) -> list[PullRequest]:
    """Return the bot's open pull requests to which no person has added a commit."""
    bot_pulls = filter(is_bot_pull, client.iterate_pulls(state="open", **query))
    return [pull for pull in bot_pulls if pull.head.sha == read_metadata(client, pull).fix]


def list_stale_pulls(client: GitHubClient, green_run: Run | None = None) -> list[PullRequest]:
    """Return the pull requests whose branch has passed since its failure, in `green_run` or in a listed run."""
    with suppress_with_warning("the search for stale pull requests"):
        return [pull for pull in list_unmodified_pulls(client) if _is_stale(client, pull, green_run)]
    return []


def close_pull(client: GitHubClient, pull: PullRequest, reason: str) -> None:
    CommentThread(client, pull.number).upsert_comment(f"{WITHDRAWN_PREFIX} {reason}")
    with suppress_status(404, 422):
        client.send_write("DELETE", f"git/refs/heads/{quote(pull.head.ref)}")  # GitHub closes its pull request


def _is_stale(client: GitHubClient, pull: PullRequest, green_run: Run | None) -> bool:
    metadata, branch = RepairMetadata.parse_body(pull.body), pull.base.ref
    runs = [green_run] if green_run else []
    if metadata.run and not green_run:  # without the failed run's id, a listed run may precede the failure
        runs += client.iterate_runs(branch=branch, status="success")
    for run in runs:
        is_same_build = run.workflow_id == metadata.workflow_id and (run.event == "pull_request" or not metadata.merge)
        is_same_branch = run.head_branch == branch and run.is_from(pull.base.repo)
        if is_same_build and is_same_branch and run.conclusion == "success" and run.id >= metadata.run:
            is_head = run.head_sha == get_branch_head(client, branch)
            return is_head or metadata.commit in client.remote.list_history(run.head_sha)
    return False


def _is_recent(item: PullRequest | Artifact) -> bool:
    return item.created_at is not None and datetime.now(UTC) - item.created_at < timedelta(days=1)
