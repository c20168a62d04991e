"""Authorizes an event, and resolves it to the branch and commit to repair."""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote

from compile_fix.github.client import GitHubClient, suppress_status
from compile_fix.github.events import SkipEvent, SlashCommand
from compile_fix.github.resources import PullRequest, Repository, Run
from compile_fix.workflow.discovery import REPAIRABLE_EVENTS

# Git cannot create refs under the first prefix if a branch is named `compile-fix`.
BRANCH_PREFIXES = ("compile-fix/", "compile-fix-bot/")


@dataclass(frozen=True)
class Target:
    run: Run
    branch: str
    commit: str
    pull: PullRequest | None = None
    command: SlashCommand | None = None

    @property
    def from_fork(self) -> bool:
        return self.pull is not None and self.pull.from_fork

    @property
    def merged_pull(self) -> PullRequest | None:
        """The pull request, if the run built its merge commit and not its head."""
        return self.pull if self.run.event == "pull_request" else None

    def require_branch_head(self, client: GitHubClient) -> None:
        fork_pull = self.pull if self.from_fork else None
        head_sha = client.get_pull(fork_pull.number).head.sha if fork_pull else get_branch_head(client, self.branch)
        if not head_sha:
            raise SkipEvent(f"There is no branch `{self.branch}`: it was deleted, or the run was for a tag.")
        if head_sha != self.commit:
            raise SkipEvent(f"`{self.branch}` is no longer at {self.commit[:7]}. Its next run reports any errors.")


def get_branch_head(client: GitHubClient, branch: str) -> str:
    with suppress_status(404):
        return str(client.get_json(f"git/ref/heads/{quote(branch)}")["object"]["sha"])
    return ""


def can_write(client: GitHubClient, login: str) -> bool:
    """Query the permission of `login`. A comment's `author_association` does not imply write permission."""
    with suppress_status(404):
        return client.get_json(f"collaborators/{quote(login)}/permission")["permission"] in ("admin", "write")
    return False


def get_repairable_branch(run: Run, repository: Repository, *, allow_bot_branch: bool = False) -> str:
    """Return the branch that `run` built. Raise `SkipEvent` if the bot may not repair it without a command."""
    if run.event not in REPAIRABLE_EVENTS or not run.head_branch or run.head_branch.startswith("gh-readonly-queue/"):
        raise SkipEvent(f"This `{run.event}` run did not build a branch that a pull request could repair.")
    if not run.is_from(repository):
        raise SkipEvent("The run is from a fork; a user with write permission can comment `/compile-fix` to repair it.")
    if run.head_branch.startswith(BRANCH_PREFIXES) and not allow_bot_branch:
        raise SkipEvent("The branch was created by compile-fix.")
    return run.head_branch


def resolve_run_target(
    client: GitHubClient, repository: Repository, run: Run, branch: str, allowed_bots: Collection[str]
) -> Target:
    """Apply a pull request's rules to its branch's push runs too, so that those cannot bypass them."""
    if run.event != "pull_request" and branch == repository.default_branch:
        return Target(run, branch, run.head_sha)
    # The run's `pull_requests` field may be empty, or may list unrelated pull requests.
    pull = next((pull for pull in list_branch_pulls(client, branch) if pull.head.sha == run.head_sha), None)
    if branch.startswith(BRANCH_PREFIXES):
        if not pull:
            raise SkipEvent("The branch was created by compile-fix, and has no open pull request at this commit.")
    elif pull and pull.draft:
        raise SkipEvent("The pull request is a draft; comment `/compile-fix` on it to ask for a repair.")
    elif pull and pull.user and pull.user.is_bot and pull.user.login not in allowed_bots:
        raise SkipEvent(f"The pull request is by `{pull.user.login}`, which the allowed-bots input does not list.")
    if run.event == "pull_request" and not pull:
        raise SkipEvent(f"No open pull request has {run.head_sha[:7]} as its head any more.")
    return Target(run, branch, run.head_sha, pull)


def list_branch_pulls(client: GitHubClient, branch: str) -> list[PullRequest]:
    """Return the open pull requests from this repository's `branch`."""
    pulls = client.iterate_pulls(state="open", head=f"{client.repository.partition('/')[0]}:{branch}")
    return [pull for pull in pulls if pull.head.ref == branch and not pull.from_fork]


def authorize_command(pull: PullRequest, command: SlashCommand, *, is_hosted: bool) -> None:
    head = pull.head.sha
    if pull.state != "open":
        raise SkipEvent("The pull request is closed.")
    if pull.from_fork and command.is_apply:
        raise SkipEvent("compile-fix cannot push to a fork. Commit its suggestions, or use `git apply`.")
    if pull.from_fork and not is_hosted:
        raise SkipEvent("A fork's code is built only on a GitHub-hosted runner.")
    if (pull.from_fork or command.commit) and command.commit != head:
        raise SkipEvent(f"A push can race a comment, so specify the commit that you reviewed: `/compile-fix {head}`")


def list_failed_runs(client: GitHubClient, head: str) -> list[Run]:
    """Return the latest run on the commit `head` of each workflow and event, if it failed. Merges come first."""
    latest_runs: dict[tuple[str, str], Run] = {}
    for run in sorted(client.iterate_runs(head_sha=head), key=lambda run: run.id, reverse=True):
        if run.head_sha == head and run.event in REPAIRABLE_EVENTS:
            latest_runs.setdefault((run.path, run.event), run)
    failed_runs = [run for run in latest_runs.values() if run.conclusion == "failure"]
    return sorted(failed_runs, key=lambda run: run.event != "pull_request")


def is_bot_pull(pull: PullRequest) -> bool:
    return pull.head.ref.startswith(BRANCH_PREFIXES) and not pull.from_fork
