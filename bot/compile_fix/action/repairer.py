"""Runs the repair of a failure within the limits, or loads it from the repair job, and has it published."""

from collections.abc import Iterable
from itertools import islice

from compile_fix.action import handoff
from compile_fix.action.handoff import RepairRecord
from compile_fix.action.publisher import Publisher
from compile_fix.action.request import DuplicateEventError, RepairLimitError, RepairRequest, create_request
from compile_fix.action.runner import ActionsRunner
from compile_fix.errors import CompileFixError
from compile_fix.github import pulls
from compile_fix.github.checkout import Checkout, SkipFailure, check_out, list_green_commits
from compile_fix.github.comments import read_metadata
from compile_fix.github.events import SkipEvent
from compile_fix.github.metadata import RepairMetadata
from compile_fix.github.target import Target
from compile_fix.github.triage import BuildFailure
from compile_fix.records import Outcome

MAX_REPLAYED_FAILURES = 4

type TargetFailure = tuple[Target, BuildFailure]


class Repairer:
    def __init__(self, runner: ActionsRunner, publisher: Publisher) -> None:
        self._runner, self._publisher = runner, publisher
        self._client, self._inputs, self._report = publisher.client, publisher.inputs, publisher.report

    def repair_failures(self, failures: Iterable[TargetFailure]) -> None:
        """Try `failures` in order, until one is reproduced or gets a suggestion."""
        skips: list[SkipEvent] = []
        for target, failure in islice(failures, MAX_REPLAYED_FAILURES):
            previous_failure = self._report.failure
            try:
                self._repair_failure(target, failure)
            except SkipFailure as skip:
                skips.append(skip)
                self._report.failure = previous_failure or failure
                continue
            if self._report.outcome is not Outcome.NOT_REPRODUCED or self._report.suggestion:
                return
        if not self._report.repair:
            raise skips[0]

    def _repair_failure(self, target: Target, failure: BuildFailure) -> None:
        self._report.run_url, self._report.failure = target.run.html_url, failure
        metadata = read_metadata(self._client, target.pull) if target.pull else RepairMetadata()
        try:
            request = create_request(target, failure, metadata)
            branch = "" if target.from_fork or request.extends_own_commit else self._publisher.choose_branch(request)
        except RepairLimitError, pulls.PullRequestExistsError:
            self._publisher.add_comment_target(target.pull)
            raise
        is_reported = (metadata.commit, metadata.key) == (target.commit, failure.key)
        is_final = not metadata.is_accepted or self._inputs.delivery == "suggestion"
        if is_reported and is_final and not target.command and not self._runner.is_rerun:
            raise DuplicateEventError("The comment on the pull request already reports the result for this failure.")
        self.run_request(request, branch)

    def run_request(self, request: RepairRequest, branch: str = "") -> None:
        """`branch` is the name to use if the repair becomes a pull request."""
        target, publisher = request.target, self._publisher
        self._report.run_url, self._report.failure = target.run.html_url, request.failure
        attempts = pulls.list_recent_attempts(self._client, current_run_id=self._runner.run_id)
        pulls.require_daily_quota(self._client, self._inputs.max_repairs, attempt_count=len(attempts))
        if not target.command:
            handoff.require_untried(self._client, attempts, target.commit)
        last_green = request.previous.last_green if request.extends_own_commit else ""
        with check_out(self._client, publisher.repository, target, request.failure, last_green) as checkout:
            merged_with = checkout.snapshot.source.merged_with
            if self._inputs.mode == "publish":
                repair = self._load_repair(request, merged_with)
            else:
                repair = self._run_attempt(request, checkout)
            if repair:
                publisher.publish_repair(request, checkout, repair, branch)
                self._run_rollouts(checkout, repair)
            elif pull := target.pull:
                self._report.notes.append(f"The failure came from `{pull.base.ref}`, and is repaired there.")
                if pull.from_fork:
                    raise SkipEvent("The pull request did not cause the failure.")
                base = Target(target.run, pull.base.ref, merged_with)
                base.require_branch_head(self._client)
                self._repair_failure(base, request.failure)

    def _run_attempt(self, request: RepairRequest, checkout: Checkout) -> RepairRecord | None:
        """Return None if the base branch has the same failure."""
        from compile_fix.action.attempt import RepairAttempt

        remote, target = self._client.remote, request.target
        attempt = RepairAttempt(self._inputs.settings, remote, checkout, request, is_hosted=self._runner.is_hosted)
        merged_with = checkout.snapshot.source.merged_with
        if merged_with and target.pull and not request.extends_own_commit:
            green_commits = list_green_commits(self._client, target.run, target.pull.base.ref)
            if merged_with not in green_commits and attempt.is_base_broken():
                return None
        return attempt.run_repair()

    def _load_repair(self, request: RepairRequest, merged_with: str) -> RepairRecord | None:
        """Load the repair job's record, which must match `request`. Return None if it repairs the base branch.

        The target comes only from the event, because the record is untrusted.
        """
        repair = handoff.load_record(self._inputs.settings.store)
        if repair.key not in ("", request.failure.key):
            raise SkipFailure("The store contains a repair of another failure.")
        if merged_with and repair.commit == merged_with and not request.extends_own_commit:
            return None
        if (repair.commit, repair.merged_with) != (request.target.commit, merged_with):
            raise SkipEvent("The store contains a repair of another commit.")
        return repair

    def _run_rollouts(self, checkout: Checkout, repair: RepairRecord) -> None:
        """Run rollouts last, so that they cannot delay or prevent the pull request or the comment."""
        task = repair.result.task if repair.result.outcome is not Outcome.NOT_REPRODUCED else None
        if task and self._inputs.rollouts and self._inputs.mode != "publish":
            from compile_fix.training.rollouts import run_rollouts
            from compile_fix.training.runner import RolloutLimits
            from compile_fix.training.tasks import TaskRecord

            self._publisher.post_comments()
            records, count, settings = [TaskRecord(task)], self._inputs.rollouts, self._inputs.settings
            try:
                note = run_rollouts(records, count, settings, RolloutLimits(), checkout.snapshot).message
            except CompileFixError as error:
                note = f"The rollouts failed: {error}"
            self._report.notes.append(note)
