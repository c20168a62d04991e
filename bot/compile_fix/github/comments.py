"""The bot's single comment on a pull request."""

from collections.abc import Iterator

from compile_fix.github.client import GitHubClient
from compile_fix.github.metadata import RepairMetadata
from compile_fix.github.resources import Comment, PullRequest
from compile_fix.github.target import can_write, is_bot_pull

MARKER = "<!-- compile-fix -->"


class CommentThread:
    def __init__(self, client: GitHubClient, number: int) -> None:
        self._client = client
        self._path = f"issues/{number}/comments"

    def upsert_comment(self, text: str, metadata: RepairMetadata | None = None) -> None:
        """Create or replace the bot's comment. Without `metadata`, the existing metadata is kept."""
        existing = self.find_own_comment(only_by_bot=metadata is not None)
        body = f"{text}\n\n{metadata or RepairMetadata.parse_body(existing.body if existing else '')}\n{MARKER}"
        if not (existing and existing.user and existing.user.is_bot):
            self._client.send_write("POST", self._path, {"body": body}, find_result=lambda: self.has_comment(text))
        elif existing.body != body:
            self._client.send_write("PATCH", f"issues/comments/{existing.id}", {"body": body})

    def has_comment(self, prefix: str) -> bool:
        return any(comment.body.startswith(prefix) for comment in self._list_marked_comments())

    def find_own_comment(self, *, only_by_bot: bool = False) -> Comment | None:
        """Anyone can type `MARKER`, so the author must be a bot or, as with a personal token, have write permission."""
        comments = [(comment, comment.user) for comment in self._list_marked_comments() if comment.user]
        by_writers = (
            comment for comment, user in reversed(comments) if not only_by_bot and can_write(self._client, user.login)
        )
        return next((comment for comment, user in comments if user.is_bot), None) or next(by_writers, None)

    def _list_marked_comments(self) -> Iterator[Comment]:
        comments = map(Comment.model_validate, self._client.iterate_pages(self._path))
        return (comment for comment in comments if comment.body.rstrip().endswith(MARKER))


def read_metadata(client: GitHubClient, pull: PullRequest) -> RepairMetadata:
    """Return the metadata in the bot's comment on `pull`, or else that in the body of its own pull request."""
    comment = CommentThread(client, pull.number).find_own_comment()
    metadata = RepairMetadata.parse_body(comment.body if comment else "")
    return RepairMetadata.parse_body(pull.body) if is_bot_pull(pull) and not metadata.key else metadata
