"""Posts a fix as review suggestions on a pull request."""

import re
from typing import Any

from unidiff.patch import Hunk

from compile_fix.github.client import GitHubApiError, GitHubClient
from compile_fix.github.commits import FixCommit
from compile_fix.github.markdown import format_code_block
from compile_fix.github.resources import PullRequest
from compile_fix.source import patches
from compile_fix.source.git import DIFF_ARGUMENTS, run_git

_UNSUPPORTED_CHARACTER_PATTERN = re.compile("[\r\udc80-\udcff]")  # CR, and bytes that are not UTF-8


def post_suggestions(client: GitHubClient, pull: PullRequest, fix: FixCommit, base: str) -> bool:
    """Post one review. Return False unless all of `fix` can be suggested, since a part of it would not build."""
    pull_diff = run_git(fix.clone, *DIFF_ARGUMENTS, "--unified=3", f"{base}...{fix.head}", check=False)
    if not (comments := create_suggestions(fix.create_diff("--unified=0"), pull_diff)):
        return False
    marker = f"<!-- compile-fix {fix.tree} -->"

    def is_posted() -> bool:
        return any(marker in comment["body"] for comment in client.iterate_pages(f"pulls/{pull.number}/comments"))

    review = {
        "commit_id": fix.head,
        "event": "COMMENT",
        "body": "Together, these suggestions repair the build.",
        "comments": [comment | {"body": f"{comment['body']}\n{marker}"} for comment in comments],
    }
    try:
        if not is_posted():
            client.send_write("POST", f"pulls/{pull.number}/reviews", review, find_result=is_posted)
    except GitHubApiError:
        return False
    return True


def create_suggestions(fix_diff: bytes, pull_diff: bytes) -> list[dict[str, Any]]:
    """Convert `fix_diff`, which has no context lines. Return [] unless each hunk lies in a hunk of `pull_diff`."""
    pull_hunks_by_path = {patches.get_file_path(file): file for file in patches.parse_patch(pull_diff)}
    comments = []
    for file in patches.parse_patch(fix_diff):
        path = patches.get_file_path(file)
        if file.is_rename or file.source_mode != file.target_mode or not len(file):  # new and deleted files too
            return []
        for hunk in file:
            candidates = (_anchor_hunk(hunk, pull_hunk) for pull_hunk in pull_hunks_by_path.get(path, ()))
            comment = next(filter(None, candidates), None)
            if not comment or _UNSUPPORTED_CHARACTER_PATTERN.search(comment["body"]):
                return []
            comments.append({"path": path} | comment)
    anchors = {(comment["path"], comment["line"]) for comment in comments}
    return comments if len(anchors) == len(comments) else []


def _anchor_hunk(hunk: Hunk, pull_hunk: Hunk) -> dict[str, Any] | None:
    """Return a comment if `hunk` is in `pull_hunk`. A suggestion replaces lines, so an insertion includes one."""
    lines = {line.target_line_no: line.value for line in pull_hunk.target_lines()}
    text = "".join(line.value for line in hunk.target_lines())
    first, last = hunk.source_start, hunk.source_start + hunk.source_length - 1
    if not hunk.source_length:
        first = last = first if first in lines else first + 1
        text = lines.get(first, "") + text if first == hunk.source_start else text + lines.get(first, "")
    start = {"start_line": first, "start_side": "RIGHT"} if first < last else {}
    comment = {"body": format_code_block(text, "suggestion"), "line": last, "side": "RIGHT", **start}
    return comment if first in lines and last in lines else None
