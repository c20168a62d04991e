"""The webhook payloads that trigger the action."""

import re

from compile_fix.github.resources import Comment, Repository, Resource, Run

_COMMAND_PATTERN = re.compile(r"\s*/compile-fix(?:\s+(?P<commit>[0-9a-fA-F]{40}))?(?:\s+(?P<hint>.*))?", re.DOTALL)
MAX_HINT_CHARACTERS = 2_000


class SkipEvent(Exception):
    """The event needs no repair, for the reason in the message. The step succeeds."""


class SlashCommand(Resource):
    """`/compile-fix [FULL_SHA] [hint]` or `/compile-fix apply`, at the start of a comment."""

    comment_id: int
    commit: str = ""
    hint: str = ""
    is_apply: bool = False

    @classmethod
    def parse_comment(cls, comment: Comment) -> SlashCommand | None:
        if not (match := _COMMAND_PATTERN.fullmatch(comment.body)):
            return None
        command = cls(comment_id=comment.id, commit=(match["commit"] or "").lower())
        hint = (match["hint"] or "").strip()[:MAX_HINT_CHARACTERS]
        if re.match(r"(?i)apply[.!]?[ \t\r]*(\n|$)", hint):  # a reply by email has more lines
            return command.replace(is_apply=True)
        if hint and comment.path:
            hint += f" (a review comment on {comment.path}{f':{comment.line}' if comment.line else ''})"
        return command.replace(hint=hint)


class Issue(Resource):
    number: int
    pull_request: Resource | None = None


class Event(Resource):
    action: str = ""
    repository: Repository
    workflow_run: Run | None = None
    issue: Issue | None = None
    pull_request: Issue | None = None  # of a review comment
    comment: Comment | None = None

    @property
    def pull_number(self) -> int | None:
        pull = self.issue if self.issue and self.issue.pull_request else self.pull_request
        return pull.number if pull else None
