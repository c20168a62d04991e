"""The URLs and git credentials of a GitHub repository."""

import os
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field

from compile_fix.source.git import create_temporary_repository, run_git, split_paths

MAX_HISTORY_COMMITS = 1_000
LOW_SPEED_TIMEOUT_SECONDS = 120


def get_server_url() -> str:
    return (os.environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")


def get_api_url() -> str:
    return (os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/")


@dataclass(frozen=True)
class Remote:
    server_url: str
    repository: str
    token: str = field(repr=False)

    @property
    def web_url(self) -> str:
        return f"{self.server_url}/{self.repository}"

    @property
    def url(self) -> str:
        return f"{self.web_url}.git"

    @property
    def env(self) -> dict[str, str]:
        """Git configuration as environment variables, so that the token is in no file and goes only to this server."""
        credentials = b64encode(f"x-access-token:{self.token}".encode()).decode()
        return {
            "GIT_HTTP_LOW_SPEED_LIMIT": "1",  # by default git has no timeout for a stalled connection
            "GIT_HTTP_LOW_SPEED_TIME": str(LOW_SPEED_TIMEOUT_SECONDS),
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": f"http.{self.server_url}/.extraheader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credentials}",
            "GIT_CONFIG_KEY_1": f"url.{self.server_url}/.insteadOf",
            "GIT_CONFIG_VALUE_1": f"git@{self.server_url.partition('://')[2]}:",
        }

    def list_history(self, revision: str) -> list[str]:
        """Return the latest commits reachable from `revision`, newest first, without fetching trees."""
        with create_temporary_repository() as repo:
            options = "--no-tags", "--filter=tree:0", f"--depth={MAX_HISTORY_COMMITS}"
            run_git(repo, "fetch", *options, self.url, revision, env=self.env)
            return run_git(repo, "rev-list", "FETCH_HEAD").decode().split()

    def read_first_file(self, paths: Iterable[str]) -> str:
        """Return the text of the first of `paths` that is a regular file on the default branch, or ""."""
        with create_temporary_repository() as repo:
            run_git(repo, "remote", "add", "--", "origin", self.url)
            run_git(repo, "fetch", "--no-tags", "--depth=1", "--filter=blob:none", "origin", "HEAD", env=self.env)
            rows = (row.split("\t", 1) for row in split_paths(run_git(repo, "ls-tree", "-r", "-z", "FETCH_HEAD")))
            blobs = {path: entry.split()[2] for entry, path in rows if entry.startswith("100")}
            blob = next(filter(None, map(blobs.get, paths)), None)
            return run_git(repo, "cat-file", "blob", blob, env=self.env).decode(errors="replace") if blob else ""
