"""The state of one repository, and the methods with which tests set it up."""

import io
import itertools
import os
import subprocess
import zipfile
from datetime import UTC, datetime, timedelta

from tests.support import commit_files, run_git

BASE_REPOSITORY = {"id": 1, "name": "widget", "full_name": "acme/widget", "private": False}
FORK_REPOSITORY = {"id": 2, "name": "widget", "full_name": "visitor/widget", "private": False}
BOT = {"login": "github-actions[bot]", "type": "Bot"}


def create_user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def format_past_time(**duration):
    return (datetime.now(UTC) - timedelta(**duration)).strftime("%Y-%m-%dT%H:%M:%SZ")


class RepositoryState:
    repository = "acme/widget"
    token = "canary-of-the-github-token"
    server_url = ""

    def __init__(self, directory):
        self.root = directory / "github"
        self.bare = self.root / f"{self.repository}.git"
        self.clone = self.root / "clone"
        run_git(directory, "init", "-q", "--bare", "-b", "main", self.bare)
        run_git(self.bare, "config", "uploadpack.allowFilter", "true")
        run_git(self.bare, "config", "uploadpack.allowAnySHA1InWant", "true")
        run_git(directory, "init", "-q", "-b", "main", self.clone)
        self.ids = itertools.count(100)
        self.runs, self.pulls, self.comments, self.reviews, self.reactions, self.artifacts = [], [], [], [], [], []
        self.jobs, self.blobs = {}, {}
        self.permissions = {"maintainer": "write"}
        self.may_open_pulls = True

    def run_git_bytes(self, *arguments, input=b"", env=None):
        """Run git in the bare repository, and return its output."""
        command = ["git", "-C", self.bare, "-c", "user.name=GitHub", "-c", "user.email=git@example.com", *arguments]
        return subprocess.run(
            command, input=input, env=os.environ | (env or {}), check=True, capture_output=True
        ).stdout

    def run_git_text(self, *arguments, **options):
        return self.run_git_bytes(*arguments, **options).decode().strip()

    @property
    def branches(self):
        listing = self.run_git_text("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def push(self, files, branch="main", *, start=None, message="Change"):
        """Commit `files` on `start`, which defaults to the head of `branch` or of main."""
        if start := start or self.branches.get(branch) or self.branches.get("main"):
            run_git(self.clone, "fetch", "-q", self.bare, start)
            run_git(self.clone, "checkout", "-qf", "--detach", start)
        sha = commit_files(self.clone, files, message)
        run_git(self.clone, "push", "-qf", self.bare, f"HEAD:refs/heads/{branch}")
        return sha

    def add_run(self, sha, branch="main", *, event="push", conclusion="failure", jobs=(), fork=False, **fields):
        id = next(self.ids)
        run = {
            "id": id,
            "workflow_id": 7,
            "path": ".github/workflows/ci.yml",
            "run_attempt": 1,
            "head_sha": sha,
            "head_branch": branch,
            "event": event,
            "status": "completed",
            "conclusion": conclusion,
            "created_at": format_past_time(minutes=1),
            "html_url": f"{self.server_url}/{self.repository}/actions/runs/{id}",
            "repository": BASE_REPOSITORY,
            "head_repository": FORK_REPOSITORY if fork else BASE_REPOSITORY,
            "pull_requests": [],
        } | fields
        self.runs.append(run)
        self.jobs[id] = [self._create_job(job) for job in jobs]
        return run

    def _create_job(self, job):
        id = next(self.ids)
        self.blobs[f"log/{id}"] = None if job.log is None else job.log.encode()
        steps = [
            {"name": name, "number": number, "status": "completed", "conclusion": "success"}
            for number, name in enumerate(job.steps, 1)
        ]
        if steps:
            steps[-1]["conclusion"] = job.conclusion
        return {"id": id, "name": job.name, "conclusion": job.conclusion, "labels": list(job.labels), "steps": steps}

    def add_artifact(self, run, name, files, **fields):
        id = next(self.ids)
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for path, data in files.items():
                archive.writestr(path, data)
        self.blobs[f"artifact/{id}"] = content.getvalue()
        origin = {key: run[key] for key in ("id", "head_branch", "head_sha")}
        origin |= {"repository_id": BASE_REPOSITORY["id"], "head_repository_id": run["head_repository"]["id"]}
        artifact = {"id": id, "name": name, "size_in_bytes": content.tell(), "expired": False, "workflow_run": origin}
        self.artifacts.append(artifact | {"created_at": format_past_time(minutes=1)} | fields)
        return self.artifacts[-1]

    def add_pull(self, head, base="main", *, fork=False, author="contributor", **fields):
        """A fork's branch is reachable only as refs/pull/N/head afterwards."""
        number, branches = len(self.pulls) + 1, self.branches
        pull = {
            "number": number,
            "state": "open",
            "draft": False,
            "body": "",
            "user": create_user(author),
            "created_at": format_past_time(minutes=1),
            "html_url": f"{self.server_url}/{self.repository}/pull/{number}",
            "head": {
                "ref": head,
                "sha": branches.get(head, "0" * 40),
                "repo": FORK_REPOSITORY if fork else BASE_REPOSITORY,
            },
            "base": {"ref": base, "sha": branches.get(base, "0" * 40), "repo": BASE_REPOSITORY},
        } | fields
        if fork:
            self.run_git_bytes("update-ref", f"refs/pull/{number}/head", branches[head])
            self.run_git_bytes("update-ref", "-d", f"refs/heads/{head}")
        self.pulls.append(pull)
        return pull

    def add_comment(self, number, body, author="maintainer"):
        self.comments.append({"id": next(self.ids), "issue": number, "body": body, "user": create_user(author)})
        return self.comments[-1]

    @property
    def bot_pulls(self):
        return [pull for pull in self.pulls if pull["user"] == BOT]

    @property
    def bot_comments(self):
        return [comment for comment in self.comments if comment["user"] == BOT]
