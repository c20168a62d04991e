"""Decides what kind of repair a failure gets, from the earlier repairs on its pull request."""

from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from compile_fix.github.events import SkipEvent
from compile_fix.github.metadata import RepairMetadata
from compile_fix.github.resources import PullRequest
from compile_fix.github.target import Target, is_bot_pull
from compile_fix.github.triage import BuildFailure
from compile_fix.records import Result, Source

MAX_RETRIES = 1
MAX_AUTOMATIC_COMMITS = 5  # on one pull request of another bot, so that the two cannot loop


class RequestKind(Enum):
    FIRST = auto()
    RETRY = auto()  # CI failed on the bot's own commit
    REVISION = auto()  # a person's hint about the bot's commit
    REAPPLICATION = auto()  # another bot rebased its branch, and the failure is the same


class RepairLimitError(SkipEvent):
    """The bot stops working on a pull request, and says so there."""


class DuplicateEventError(SkipEvent):
    """The event was handled before, so the comment stays unchanged."""


@dataclass(frozen=True)
class RepairRequest:
    target: Target
    failure: BuildFailure
    kind: RequestKind = RequestKind.FIRST
    previous: RepairMetadata = field(default_factory=RepairMetadata)  # of the repair that this one follows
    revised_pull: PullRequest | None = None

    @property
    def pull(self) -> PullRequest | None:
        """The pull request that stores the metadata, and whose branch gets a follow-up commit."""
        return self.revised_pull or self.target.pull

    @property
    def extends_own_commit(self) -> bool:
        return self.kind in (RequestKind.RETRY, RequestKind.REVISION)

    @property
    def feedback(self) -> str:
        """The hint, if it is about an earlier patch."""
        return self.target.command.hint if self.target.command and self.previous.key else ""

    def create_metadata(self, source: Source, result: Result) -> RepairMetadata:
        """Return the metadata after `result`. The patch is still that of `previous`."""
        previous, target = self.previous, self.target
        return previous.replace(
            key=self.failure.key,
            workflow_id=target.run.workflow_id,
            merge=bool(target.merged_pull),
            run=target.run.id,
            commit=target.commit,
            pull=target.pull.number if target.pull else 0,
            last_green=source.base,
            command=target.command.comment_id if target.command else previous.command,
            first_episode=previous.first_episode or Path(result.trajectory or "").stem,
            retry_count=previous.retry_count + (self.kind is RequestKind.RETRY),
            model_calls=previous.model_calls + result.model_calls,
            tokens=previous.tokens + result.tokens,
            cost_usd=previous.cost_usd + (result.cost_usd or 0),
        )


def create_request(target: Target, failure: BuildFailure, metadata: RepairMetadata) -> RepairRequest:
    """`metadata` is that of the pull request of `target`. A command overrides every limit here."""
    pull, command = target.pull, target.command
    if pull and metadata.fix == target.commit:
        if metadata.retry_count >= MAX_RETRIES and not command and metadata.commit != target.commit:
            raise RepairLimitError(
                "The build still fails after a second repair, so compile-fix has stopped. "
                "Comment `/compile-fix HINT` to continue."
            )
        return RepairRequest(target, failure, RequestKind.RETRY, metadata)
    if pull and is_bot_pull(pull):
        raise SkipEvent("A person has added a commit to this branch, so compile-fix does not change it.")
    if command:
        is_about_offer = command.hint and metadata.commit == target.commit
        return RepairRequest(target, failure, previous=metadata if is_about_offer else RepairMetadata())
    is_same_failure = metadata.key == failure.key
    if pull and pull.user and pull.user.is_bot:
        if metadata.commit_count >= MAX_AUTOMATIC_COMMITS:
            raise RepairLimitError(
                f"compile-fix has made {metadata.commit_count} commits for this pull request, so it has stopped. "
                "Comment `/compile-fix` to continue."
            )
        can_reapply = is_same_failure and metadata.is_accepted and metadata.patch and metadata.commit != target.commit
        return RepairRequest(target, failure, RequestKind.REAPPLICATION if can_reapply else RequestKind.FIRST, metadata)
    if is_same_failure and metadata.fix:
        raise SkipEvent("A repair for this failure was already committed here. Comment `/compile-fix` to repeat it.")
    return RepairRequest(target, failure)
