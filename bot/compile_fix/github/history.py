"""Reads a repository's past runs: the action's artifacts, and failed builds that a later commit repaired."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Self
from zipfile import BadZipFile

from compile_fix.errors import InvalidInputError
from compile_fix.github.client import GitHubClient, suppress_status
from compile_fix.github.events import SkipEvent
from compile_fix.github.remote import Remote, get_server_url
from compile_fix.github.resources import Artifact, Repository, Run
from compile_fix.github.target import Target, get_repairable_branch
from compile_fix.settings import MAX_LOG_BYTES, Settings

MAX_RUNS = 1000  # the API lists no more for one query
_REPOSITORY_NAME_PATTERN = r"[\w-]+/(?!\.\.?$)[\w.-]+"
_TRUSTED_EVENTS = ("workflow_run", "issue_comment")  # only these always run the default branch's workflow file


def use_git_credentials(settings: Settings) -> dict[str, str]:
    """Return environment variables that make git send the token to GitHub and to no other server."""
    token = settings.github_token.get_secret_value()
    return Remote(get_server_url(), "", token).env if token else {}


class RunHistory:
    def __init__(self, repository: str, settings: Settings) -> None:
        if not re.fullmatch(_REPOSITORY_NAME_PATTERN, repository):
            raise InvalidInputError(f"'{repository}' is not a valid repository name. Use the form OWNER/REPO.")
        self.client = GitHubClient(repository, settings.github_token.get_secret_value())

    @classmethod
    def from_url(cls, url: str, settings: Settings) -> Self | None:
        """Return None if `url` is not a repository on GitHub."""
        match = re.fullmatch(rf"{re.escape(get_server_url())}/({_REPOSITORY_NAME_PATTERN})", url.removesuffix(".git"))
        return cls(match[1], settings) if match else None

    @cached_property
    def repository(self) -> Repository:
        return Repository.model_validate(self.client.get_json(""))

    def list_artifacts(self) -> list[Artifact]:
        """Return the unexpired artifacts whose name contains "compile-fix", newest first."""
        with suppress_status(401, 404):
            items = map(Artifact.model_validate, self.client.iterate_pages("actions/artifacts", "artifacts"))
            return [artifact for artifact in items if "compile-fix" in artifact.name and not artifact.expired]
        raise InvalidInputError(f"{self.client.repository} was not found. Check its name and GITHUB_TOKEN.")

    def is_trusted(self, artifact: Artifact) -> bool:
        """Return whether a trusted run uploaded `artifact`. A fork's pull request can upload one with any name."""
        uploader = artifact.workflow_run
        if not (uploader and uploader.id and uploader.head_repository_id in (None, self.repository.id)):
            return False
        run = self.client.get_run(uploader.id)
        return run.event in _TRUSTED_EVENTS and run.is_from(self.repository)

    def download_documents(self, artifact: Artifact) -> list[tuple[str, bytes]]:
        """Return the name and content of each JSON file in `artifact`, without extracting it to disk."""
        with suppress(BadZipFile):
            archive = self.client.download_artifact(artifact.id)
            members = [member for member in archive.infolist() if member.filename.endswith(".json")]
            if sum(member.file_size for member in members) > MAX_LOG_BYTES:
                raise InvalidInputError(f"The artifact's files exceed the limit of {MAX_LOG_BYTES // 2**20} MB.")
            return [(PurePosixPath(member.filename).name, archive.read(member)) for member in members]
        raise InvalidInputError("The artifact is not a zip archive.")

    def was_merged(self, url: str) -> bool | None:
        """Return None while the pull request at `url` is open."""
        number = re.search(r"/pull/(\d+)$", url)
        pull = self.client.get_pull(int(number[1])) if number else None
        return pull.merged_at is not None if pull and pull.state != "open" else None

    def find_next_green_run(self, commit: str, run_id: int | None = None) -> Run | None:
        """Return the first successful run after `commit` failed, in the same workflow and branch."""
        runs = (run for run in self._list_runs(head_sha=commit) if run.conclusion == "failure")
        if not (failed := next((run for run in runs if run_id in (None, run.id)), None)):
            return None
        newest_first = self._list_runs(branch=failed.head_branch or "", status="success")
        later = takewhile(lambda run: run.id > failed.id, newest_first)
        passed = [run for run in later if _get_series_key(run) == _get_series_key(failed)]
        return passed[-1] if passed and passed[-1].head_sha != commit else None

    def list_recoveries(self) -> Iterator[tuple[Target, Run]]:
        """Yield each failed run that a success follows, with that success. Skip a re-run of the same commit."""
        next_run_by_series: dict[object, Run] = {}
        for run in sorted(self._list_runs(status="completed"), key=lambda run: run.id, reverse=True):
            if run.conclusion not in ("success", "failure"):
                continue
            later, next_run_by_series[_get_series_key(run)] = next_run_by_series.get(_get_series_key(run)), run
            is_recovery = later and (run.conclusion, later.conclusion) == ("failure", "success")
            if later and is_recovery and later.head_sha != run.head_sha:
                with suppress(SkipEvent):
                    yield Target(run, get_repairable_branch(run, self.repository), run.head_sha), later

    def _list_runs(self, **query: str) -> Iterator[Run]:
        return (run for run in self.client.iterate_runs(MAX_RUNS, **query) if run.is_from(self.repository))


def _get_series_key(run: Run) -> tuple[str, str | None, bool]:
    """Group runs that build the same ref: the merge for a pull request, otherwise the branch."""
    return run.workflow_file, run.head_branch, run.event == "pull_request"
