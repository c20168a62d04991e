"""Authorizes one event, and turns it into a repair, a revision or the commit of an offered patch."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from compile_fix.action.inputs import Inputs
from compile_fix.action.publisher import Publisher
from compile_fix.action.repairer import MAX_REPLAYED_FAILURES, Repairer, TargetFailure
from compile_fix.action.report import ActionReport
from compile_fix.action.request import DuplicateEventError, RepairRequest, RequestKind
from compile_fix.action.runner import ActionsRunner
from compile_fix.github import target as targets
from compile_fix.github.client import GitHubClient, suppress_with_warning
from compile_fix.github.comments import read_metadata
from compile_fix.github.events import Event, SkipEvent, SlashCommand
from compile_fix.github.metadata import RepairMetadata
from compile_fix.github.pulls import PullRequestExistsError
from compile_fix.github.resources import PullRequest, Run
from compile_fix.github.target import Target
from compile_fix.github.triage import iterate_failures
from compile_fix.records import Outcome


class EventHandler:
    """Updates `report` after each stage, so that it holds the partial results if a later stage raises."""

    def __init__(self, runner: ActionsRunner, inputs: Inputs, report: ActionReport) -> None:
        self._runner, self._inputs, self._report = runner, inputs, report
        self._event: Event = runner.read_event()
        self._client = GitHubClient(runner.repository, inputs.settings.github_token.get_secret_value())
        self.publisher = Publisher(self._client, self._event.repository, inputs, report)
        self._repairer = Repairer(runner, self.publisher)

    def handle_event(self) -> None:
        try:
            if run := self._event.workflow_run:
                self._handle_run(run)
            elif self._runner.event_name == "workflow_dispatch":
                self._check_setup()
            else:
                self._handle_comment()
        except SkipEvent as skip:
            self._report.set_outcome(Outcome.SKIPPED, str(skip))
            if isinstance(skip, PullRequestExistsError):
                self._report.pull_url = skip.pull.html_url
            elif isinstance(skip, DuplicateEventError):
                self.publisher.cancel_comments()

    def _check_setup(self) -> None:
        from compile_fix.action.setup import check_action_setup

        branch = self._event.repository.default_branch
        self._report.setup = setup = check_action_setup(self._client, branch, self._inputs)
        self._report.set_outcome(Outcome.SKIPPED if setup.ok else Outcome.ERROR, setup.message)

    def _handle_run(self, run: Run) -> None:
        if run.conclusion not in ("failure", "success"):
            raise SkipEvent(f"The run did not fail: its conclusion is `{run.conclusion}`.")
        branch = targets.get_repairable_branch(run, self._event.repository, allow_bot_branch=True)
        closed_count = self.publisher.close_stale_pulls(run if run.conclusion == "success" else None)
        if run.conclusion == "success":
            raise SkipEvent(f"The run passed{', so the repair for its branch was withdrawn' * bool(closed_count)}.")
        self._repairer.repair_failures(self._iterate_run_failures(run, branch))

    def _iterate_run_failures(self, run: Run, branch: str) -> Iterator[TargetFailure]:
        """If `run` has no build failure, yield those of a run whose pending job this job may have replaced.

        GitHub keeps one pending job in a concurrency group, which is one commit of one branch in one workflow.
        """
        allowed_bots, repository = self._inputs.allowed_bots.replace(",", " ").split(), self._event.repository

        def iterate_targets(run: Run) -> Iterator[TargetFailure]:
            target = targets.resolve_run_target(self._client, repository, run, branch, allowed_bots)
            target.require_branch_head(self._client)
            return ((target, failure) for failure in iterate_failures(self._client, run))

        own_failures = iterate_targets(run)
        try:
            yield from own_failures
        except SkipEvent:
            for other in targets.list_failed_runs(self._client, run.head_sha):
                with suppress(SkipEvent):
                    is_in_group = other.workflow_id == run.workflow_id and other.event != run.event
                    if is_in_group and targets.get_repairable_branch(other, repository) == branch:
                        yield from iterate_targets(other)
                        return
            raise

    def _handle_comment(self) -> None:
        number, comment = self._event.pull_number, self._event.comment
        if not (number and comment and self._event.action == "created"):
            raise SkipEvent("The event is neither a finished run nor a new comment on a pull request.")
        if not (command := SlashCommand.parse_comment(comment)):
            raise SkipEvent("The comment is not a `/compile-fix` command.")
        if not comment.user or comment.user.is_bot or not targets.can_write(self._client, comment.user.login):
            raise SkipEvent("Only a person with write permission may request a repair.")
        if self._inputs.can_publish and self._event.issue:
            with suppress_with_warning("a reaction"):
                self._client.send_write("POST", f"issues/comments/{comment.id}/reactions", {"content": "eyes"})
        pull = self._client.get_pull(number)
        if pull.from_fork and not self._event.issue:
            raise SkipEvent("A review comment on a fork gets a read-only token. Use an ordinary comment.")
        self.publisher.add_comment_target(pull)
        targets.authorize_command(pull, command, is_hosted=self._runner.is_hosted)
        metadata = read_metadata(self._client, pull)
        if metadata.command == command.comment_id and (command.is_apply or metadata.fix == pull.head.sha):
            raise DuplicateEventError("This comment was already handled.")
        if command.is_apply:
            return self.publisher.apply_offer(pull, metadata, command)
        failed_runs = targets.list_failed_runs(self._client, pull.head.sha)
        run_targets = [Target(run, pull.head.ref, pull.head.sha, pull, command) for run in failed_runs]
        failures = self._list_failures(run_targets)
        if command.hint and (metadata.fix == pull.head.sha or targets.is_bot_pull(pull)):
            if failures:  # the hint is about CI's new errors
                return self._repairer.repair_failures(failures)
            return self._revise_commit(pull, metadata, command)
        self.publisher.close_stale_pulls()
        if not (failures := failures or self._list_failures(run_targets, is_forced=True)):  # it overrides the triage
            raise SkipEvent(f"No finished run has failed on {pull.head.sha[:7]}; repeat the command after one has.")
        try:
            self._repairer.repair_failures(failures)
        except PullRequestExistsError as skip:
            if not command.hint:
                raise
            self._revise_commit(skip.pull, read_metadata(self._client, skip.pull), command)

    def _list_failures(self, run_targets: list[Target], *, is_forced: bool = False) -> list[TargetFailure]:
        """Return the distinct failures of the runs."""
        failures: dict[str, TargetFailure] = {}
        for target in run_targets:
            with suppress(SkipEvent):
                run_failures = iterate_failures(self._client, target.run, is_forced=is_forced)
                for failure in islice(run_failures, MAX_REPLAYED_FAILURES):
                    failures.setdefault(failure.key, (target, failure))
        return list(failures.values())

    def _revise_commit(self, pull: PullRequest, metadata: RepairMetadata, command: SlashCommand) -> None:
        """Repair the failure that `metadata` describes again, and commit the difference on `pull`."""
        if metadata.command == command.comment_id:
            raise DuplicateEventError("This comment was already handled.")
        if metadata.fix != pull.head.sha:
            raise SkipEvent("A person has added a commit to the repair's branch, so compile-fix does not change it.")
        if not metadata.run:
            raise SkipEvent("This repair cannot be revised. Close its pull request, and repeat the command.")
        run = self._client.get_run(metadata.run)
        failed_pull = self._client.get_pull(metadata.pull) if metadata.pull else None
        branch = failed_pull.head.ref if failed_pull else pull.base.ref
        target = Target(run, branch, metadata.commit, failed_pull, command)
        failures = list(iterate_failures(self._client, run, is_forced=True))
        failure = next((failure for failure in failures if failure.key == metadata.key), failures[0])
        self._repairer.run_request(RepairRequest(target, failure, RequestKind.REVISION, metadata, pull))
