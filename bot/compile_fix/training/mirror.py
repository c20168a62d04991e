"""Keeps the commits of tasks in the store, where they outlive their branches."""

import re
from pathlib import Path

from compile_fix.github.history import use_git_credentials
from compile_fix.records import Source
from compile_fix.settings import Settings
from compile_fix.source.git import resolve_revision, run_git
from compile_fix.training.tasks import compute_digest

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def get_mirror_path(store: Path, repository: str) -> Path:
    """`repository` is lowercased, because GitHub's names are case-insensitive."""
    return store.absolute() / "repositories" / f"{compute_digest(repository.lower())}.git"


def list_commits(source: Source) -> list[str]:
    return [commit for commit in (source.commit, source.merged_with, source.base) if _COMMIT.fullmatch(commit)]


def fetch_into_mirror(repository: str, commits: list[str], settings: Settings) -> Path:
    mirror, env = get_mirror_path(settings.store, repository), use_git_credentials(settings)
    if not mirror.is_dir():
        for directory in (settings.store, mirror.parent, mirror):
            directory.mkdir(0o700, parents=True, exist_ok=True)
        run_git(mirror, "init", "--quiet", "--bare", "--template=")
    refs = {commit: f"refs/kept/{commit}" for commit in commits}
    if missing := [f"{commit}:{ref}" for commit, ref in refs.items() if not resolve_revision(mirror, ref)]:
        run_git(mirror, "fetch", "--quiet", "--no-tags", "--update-shallow", "--", repository, *missing, env=env)
    return mirror
