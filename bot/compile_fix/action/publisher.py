"""Every write to GitHub: pull requests, commits, review suggestions and the comment."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlencode

from compile_fix.action.handoff import RepairRecord
from compile_fix.action.inputs import Inputs
from compile_fix.action.report import ActionReport
from compile_fix.action.request import RepairRequest, RequestKind
from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.github import markdown, pulls
from compile_fix.github.checkout import Checkout
from compile_fix.github.client import GitHubApiError, GitHubClient
from compile_fix.github.comments import CommentThread, read_metadata
from compile_fix.github.commits import FixCommit, OutdatedBranchError, fast_forward_branch
from compile_fix.github.events import SkipEvent, SlashCommand
from compile_fix.github.metadata import RepairMetadata
from compile_fix.github.resources import PullRequest, Repository, Run
from compile_fix.github.suggestions import post_suggestions
from compile_fix.github.target import is_bot_pull
from compile_fix.records import Outcome, Source
from compile_fix.sandbox.watchdog import create_source_directory
from compile_fix.snapshot.checkout import check_out_source
from compile_fix.trajectory.store import load_trajectory, save_trajectory

_RENOVATE_NOTE = "Renovate keeps rebasing this branch only if its `gitIgnoredAuthors` option lists `{email}`."


@dataclass
class Publisher:
    client: GitHubClient
    repository: Repository
    inputs: Inputs
    report: ActionReport
    _comment_targets: dict[int, RepairMetadata | None] = field(default_factory=dict)  # by pull request number
    _stale_pulls: list[PullRequest] = field(default_factory=list)
    _superseded_pulls: list[PullRequest] = field(default_factory=list)

    def add_comment_target(self, pull: PullRequest | None, metadata: RepairMetadata | None = None) -> None:
        """Make `post_comments` report on `pull`, and store `metadata` there."""
        if pull:
            self._comment_targets[pull.number] = metadata or self._comment_targets.get(pull.number)

    def cancel_comments(self) -> None:
        self._comment_targets.clear()

    def post_comments(self) -> None:
        for number, metadata in self._comment_targets.items() if self.inputs.can_publish else ():
            CommentThread(self.client, number).upsert_comment(self.report.render_template("comment"), metadata)

    def close_stale_pulls(self, green_run: Run | None = None) -> int:
        """Return the number of closed pull requests. In a read-only mode they stay open, but block no new repair."""
        self._stale_pulls = pulls.list_stale_pulls(self.client, green_run)
        closed = self._stale_pulls if self.inputs.can_publish else []
        for pull in closed:
            pulls.close_pull(self.client, pull, "the branch builds without this change.")
        return len(closed)

    def choose_branch(self, request: RepairRequest) -> str:
        target = request.target
        if request.kind is RequestKind.REAPPLICATION:
            self._superseded_pulls = self._list_repair_pulls(target.branch, request.previous.commit)
        ignored = {pull.number for pull in (*self._stale_pulls, *self._superseded_pulls)}
        return pulls.choose_branch_name(self.client, target, request.failure.key, ignored)

    def publish_repair(self, request: RepairRequest, checkout: Checkout, repair: RepairRecord, branch: str) -> None:
        report, result, source = self.report, repair.result, checkout.snapshot.source
        report.repair, report.patch, report.is_follow_up = repair, repair.patch, request.extends_own_commit
        report.set_outcome(result.outcome, result.message)
        if result.outcome is Outcome.ERROR:
            self.add_comment_target(request.pull)
            raise (InfrastructureError if result.exit_cause else InvalidInputError)(result.message)
        metadata = request.create_metadata(source, result)
        if not repair.patch:
            self._report_without_patch(request, checkout, metadata, result.suggestion)
            return
        try:
            fix = self._commit_locally(checkout.clone, source, repair.patch)
        except OutdatedBranchError:
            self.add_comment_target(request.pull)
            raise
        report.patch = fix.create_diff()
        if not self.inputs.can_publish:
            report.notes.append(f"Nothing was published, as the mode is `{self.inputs.mode}`.")
            return
        if not request.revised_pull:
            request.target.require_branch_head(self.client)
        self._deliver_fix(request, fix, self._store_patch(metadata, report.patch, is_accepted=True), source, branch)
        for pull in self._superseded_pulls:
            pulls.close_pull(self.client, pull, "the branch was rebased, and has a new repair.")

    def _report_without_patch(
        self, request: RepairRequest, checkout: Checkout, metadata: RepairMetadata, suggestion: bytes
    ) -> None:
        self.report.suggestion = suggestion
        if request.kind is not RequestKind.REVISION:  # otherwise the earlier patch remains in effect
            offer, source = b"", checkout.snapshot.source
            with suppress(SkipEvent):
                offer = suggestion and self._commit_locally(checkout.clone, source, suggestion).create_diff()
            metadata = self._store_patch(metadata, offer, is_accepted=False)
            self.report.can_apply = bool(metadata.patch) and self._can_commit_to(request.pull)
        self.add_comment_target(request.pull, metadata)

    def _deliver_fix(
        self, request: RepairRequest, fix: FixCommit, metadata: RepairMetadata, source: Source, branch: str
    ) -> None:
        pull, delivery, report = request.pull, self.inputs.delivery, self.report
        is_draft = bool(report.repair and report.repair.result.is_draft)
        if pull and request.extends_own_commit:
            self._commit_to_pull(pull, fix, metadata, report.title)
            return
        if pull and delivery == "commit" and self._can_commit_to(pull) and not is_draft:
            try:
                self._commit_to_pull(pull, fix, metadata, report.title)
                return
            except GitHubApiError as error:  # such as a branch protection rule
                report.notes.append(f"The commit to `{pull.head.ref}` was refused: {error.reason}")
        if pull and (pull.from_fork or delivery == "suggestion"):
            is_posted = post_suggestions(self.client, pull, fix, source.merged_with or source.base)
            report.message = (
                "The repair is in the review's suggestions; commit them all, as one batch."
                if is_posted
                else "The repair cannot be posted as review suggestions, so apply this patch with `git apply`."
            )
        else:
            self._open_pull_request(request, fix, metadata, branch, is_draft=is_draft)
            metadata = metadata.replace(commit_count=metadata.commit_count + 1)
        report.can_apply = bool(metadata.patch or report.pull_url) and self._can_commit_to(pull)
        self.add_comment_target(pull, metadata.replace(fix=""))

    def _open_pull_request(
        self, request: RepairRequest, fix: FixCommit, metadata: RepairMetadata, branch: str, *, is_draft: bool
    ) -> None:
        report, title, base = self.report, self.report.title, request.target.branch
        commit_sha = fix.push_branch(self.client, branch, self._format_message(title, request.pull), self.inputs.author)
        report.branch = branch
        body = f"{report.render_template('pull')}\n\n{metadata.replace(fix=commit_sha)}"
        if pull := pulls.open_pull_request(self.client, head=branch, base=base, title=title, body=body, draft=is_draft):
            report.message = f"A {'draft ' * is_draft}pull request into `{base}` repairs the build."
            self._record_pull_url(pull)
        else:
            query = urlencode({"expand": 1, "title": title})
            report.compare_url = f"{self.client.remote.web_url}/compare/{quote(base)}...{quote(branch)}?{query}"
            report.message = f"The repair is on `{branch}`. To get pull requests, turn on {pulls.PULLS_SETTING}."

    def apply_offer(self, pull: PullRequest, metadata: RepairMetadata, command: SlashCommand) -> None:
        """Commit the bot's open pull request for the head of `pull`, or else the patch in its comment."""
        if not self._can_commit_to(pull) or is_bot_pull(pull):
            raise SkipEvent("compile-fix never commits to a fork or the default branch, and merges no pull request.")
        if not self.inputs.can_publish:
            raise SkipEvent(f"Nothing was published, as the mode is `{self.inputs.mode}`.")
        if repair_pull := next(iter(self._list_repair_pulls(pull.head.ref, pull.head.sha)), None):
            metadata = read_metadata(self.client, repair_pull).replace(command=command.comment_id)
            self._advance_branch(pull, repair_pull.head.sha, metadata)  # GitHub marks `repair_pull` as merged
        else:
            if not metadata.patch or metadata.fix == pull.head.sha:
                raise SkipEvent("No patch is on offer. Comment `/compile-fix` to request one.")
            if metadata.commit != pull.head.sha:
                raise SkipEvent("The branch has changed since the patch. Comment `/compile-fix` for a new one.")
            source = Source(repository=self.client.remote.url, commit=pull.head.sha)
            with create_source_directory() as directory:
                check_out_source(source, directory, self.client.remote.env)
                fix = self._commit_locally(directory, source, metadata.patch)
                self._commit_to_pull(pull, fix, metadata.replace(command=command.comment_id), "Fix the build")
        self.report.outcome = Outcome.FIXED

    def _commit_to_pull(self, pull: PullRequest, fix: FixCommit, metadata: RepairMetadata, title: str) -> None:
        """Give the branch of `pull` the tree of `fix`, which may be based on an earlier commit of that branch."""
        is_revision = fix.head != pull.head.sha
        if is_revision and self.client.get_json(f"git/commits/{pull.head.sha}")["tree"]["sha"] == fix.tree:
            self.report.message = "The revised patch is the same as the current one, so nothing was committed."
            self.add_comment_target(pull, metadata)
            return
        message = self._format_message(title, pull)
        self._advance_branch(pull, fix.upload_commit(self.client, message, self.inputs.author, pull.head.sha), metadata)
        if is_bot_pull(pull):
            self._record_pull_url(pull)

    def _advance_branch(self, pull: PullRequest, commit_sha: str, metadata: RepairMetadata) -> None:
        fast_forward_branch(self.client, pull.head.ref, pull.head.sha, commit_sha)
        self.report.branch, self.report.message = pull.head.ref, f"The repair is committed as {commit_sha[:7]}."
        if pull.user and pull.user.login == "renovate[bot]":
            self.report.notes.append(_RENOVATE_NOTE.format(email=self.inputs.author_email))
        self.add_comment_target(pull, metadata.replace(fix=commit_sha, commit_count=metadata.commit_count + 1))

    def _list_repair_pulls(self, branch: str, commit: str) -> list[PullRequest]:
        candidates = pulls.list_unmodified_pulls(self.client, base=branch)
        return [pull for pull in candidates if RepairMetadata.parse_body(pull.body).commit == commit]

    def _can_commit_to(self, pull: PullRequest | None) -> bool:
        return pull is not None and not pull.from_fork and pull.head.ref != self.repository.default_branch

    def _commit_locally(self, clone: Path, source: Source, patch: bytes) -> FixCommit:
        return FixCommit.from_patch(clone, source, patch, self.inputs.settings.protected_paths)

    def _store_patch(self, metadata: RepairMetadata, patch: bytes, *, is_accepted: bool) -> RepairMetadata:
        """Drop a `patch` that contains a secret, because its encoding would bypass the redaction."""
        text = patch.decode("latin-1")
        return metadata.replace_patch(patch * (self.report.redactor.redact_data(text) == text), is_accepted=is_accepted)

    def _format_message(self, title: str, pull: PullRequest | None) -> str:
        """Dependabot stops rebasing a branch that has another author's commit without `[dependabot skip]`."""
        branch = (pull.base.ref if is_bot_pull(pull) else pull.head.ref) if pull else ""
        is_dependabot = branch.startswith("dependabot") or (pull and pull.user and pull.user.login == "dependabot[bot]")
        paragraphs = markdown.sanitize_line(self.report.explanation), "[dependabot skip]" if is_dependabot else ""
        return self.inputs.format_commit_message(title, *paragraphs)

    def _record_pull_url(self, pull: PullRequest) -> None:
        """Store the URL in the trajectory too, so that `label` can later record whether `pull` was merged."""
        self.report.pull_url = pull.html_url
        trajectory_path = self.report.repair and self.report.repair.result.trajectory
        if trajectory_path and (path := self.inputs.settings.store / Path(trajectory_path).name).is_file():
            episode = load_trajectory(path)
            episode.facts.notes["pull_request"] = pull.html_url
            save_trajectory(episode, path)
