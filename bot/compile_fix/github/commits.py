"""Commits a verified patch on the head, first in a local clone and then through the Git Data API."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.github.client import GitHubApiError, GitHubClient
from compile_fix.github.events import SkipEvent
from compile_fix.github.target import get_branch_head
from compile_fix.records import Source
from compile_fix.registry import FILE_TYPES
from compile_fix.source import patches
from compile_fix.source.git import DIFF_ARGUMENTS, IDENTITY, NO_USER_CONFIG, GitError, run_git, split_paths

_run_git = partial(run_git, env=NO_USER_CONFIG | IDENTITY | {"GIT_LITERAL_PATHSPECS": "1"})


class OutdatedBranchError(SkipEvent):
    """The patch is valid for the merge that CI built, but does not apply to the head."""


@dataclass(frozen=True)
class FixCommit:
    """One commit on top of `head`, in a clone that no build has modified."""

    clone: Path
    head: str
    commit: str

    @classmethod
    def from_patch(cls, clone: Path, source: Source, patch: bytes, protected_globs: Sequence[str]) -> FixCommit:
        """Commit `patch` in `clone`. For a pull request, merging that commit must reproduce the verified tree."""
        patches.validate_patch(patch, protected_globs, is_generated=FILE_TYPES.is_managed)
        try:
            _run_git(clone, "apply", "--whitespace=nowarn", input=patch)
        except GitError as error:
            raise InvalidInputError(f"The patch does not apply: {error.reason}.") from None
        try:
            _run_git(clone, "add", "--force", "--all", "--", *patches.list_changed_paths(patch))
            _run_git(clone, "commit", "--message=Fix")
        except GitError:
            raise SkipEvent("The patch changes a submodule or no tracked content. Apply it manually.") from None
        verified, unpatched = _resolve_revision(clone, "HEAD"), _resolve_revision(clone, "HEAD^")
        try:
            if not source.merged_with:
                return cls(clone, source.commit, verified)
            _run_git(clone, "checkout", "--detach", source.commit)
            _run_git(clone, "cherry-pick", verified)
            commit = _resolve_revision(clone, "HEAD")
            _run_git(clone, "merge", "--no-edit", source.merged_with)
            _run_git(clone, "diff", "--quiet", verified, "HEAD")
        except GitError:
            message = "The repair changes code that this branch does not have yet; update the branch from its base."
            raise OutdatedBranchError(message) from None
        finally:
            _run_git(clone, "checkout", "--force", "--detach", unpatched)
        return cls(clone, source.commit, commit)

    @property
    def tree(self) -> str:
        return _resolve_revision(self.clone, f"{self.commit}^{{tree}}")

    def create_diff(self, *options: str) -> bytes:
        return _run_git(self.clone, *DIFF_ARGUMENTS, *options, self.head, self.commit)

    def upload_commit(self, client: GitHubClient, message: str, author: dict[str, str] | None, parent: str) -> str:
        """Create a commit of the verified tree on GitHub, and return it. GitHub signs it if `author` is None."""
        tree = {"base_tree": _resolve_revision(self.clone, f"{self.head}^{{tree}}"), "tree": self._upload_blobs(client)}
        if client.send_write("POST", "git/trees", tree)["sha"] != self.tree:
            raise InfrastructureError("GitHub's tree differs from the verified tree, so nothing was published.")
        commit = {"message": message, "tree": self.tree, "parents": [parent]} | ({"author": author} if author else {})
        return str(client.send_write("POST", "git/commits", commit)["sha"])

    def push_branch(self, client: GitHubClient, branch: str, message: str, author: dict[str, str] | None) -> str:
        """Create `branch` and return its commit."""
        commit_sha = self.upload_commit(client, message, author, self.head)
        try:
            client.send_write("POST", "git/refs", {"ref": f"refs/heads/{branch}", "sha": commit_sha})
        except GitHubApiError as error:
            if error.code not in (409, 422) or not (existing := get_branch_head(client, branch)):
                raise
            if existing != commit_sha and client.get_json(f"git/commits/{existing}")["tree"]["sha"] != self.tree:
                raise SkipEvent(f"The branch `{branch}` has different content, and is never overwritten.") from None
            return existing
        return commit_sha

    def _upload_blobs(self, client: GitHubClient) -> list[dict[str, Any]]:
        """Upload the changed files as base64, which preserves every byte, and return their tree entries."""
        rows = split_paths(_run_git(self.clone, "diff-tree", "-r", "-z", "--no-renames", self.head, self.commit))
        entries = []
        for change, path in zip(rows[::2], rows[1::2], strict=True):
            old_mode, mode, _, blob, status = change.lstrip(":").split()
            if status == "D":
                entries.append({"path": path, "mode": old_mode, "type": "blob", "sha": None})
                continue
            content = b64encode(_run_git(self.clone, "cat-file", "blob", blob)).decode()
            client.send_write("POST", "git/blobs", {"content": content, "encoding": "base64"})
            entries.append({"path": path, "mode": mode, "type": "blob", "sha": blob})
        return entries


def fast_forward_branch(client: GitHubClient, branch: str, expected_head: str, commit_sha: str) -> None:
    """Raise `SkipEvent` if `branch` is no longer at `expected_head`."""
    try:
        if (head := get_branch_head(client, branch)) == expected_head:
            client.send_write("PATCH", f"git/refs/heads/{quote(branch)}", {"sha": commit_sha, "force": False})
            return
    except GitHubApiError:
        if (head := get_branch_head(client, branch)) == expected_head:
            raise
    if head != commit_sha:
        raise SkipEvent(f"`{branch}` is no longer at {expected_head[:7]}, so nothing was committed.")


def _resolve_revision(clone: Path, revision: str) -> str:
    return _run_git(clone, "rev-parse", revision).decode().strip()
