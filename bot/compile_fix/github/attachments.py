"""Fetches what a job's checkout steps add to the source. It runs outside the sandbox, since it needs the token."""

import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from compile_fix.github.remote import Remote
from compile_fix.settings import MAX_TREE_BYTES
from compile_fix.source.git import GitError, create_temporary_repository, run_git, split_paths
from compile_fix.workflow.jobs import CheckoutOptions

PRIVATE_CHECKOUT_DIRECTORY = ".compile-fix"  # the substitute for actions/checkout copies from here
MAX_LFS_BYTES = MAX_TREE_BYTES // 2
_TOKEN_ADVICE = "If it is private, set `github-token` to a token that can read it."


def fetch_attachments(clone: Path, remote: Remote, options: CheckoutOptions, *, from_fork: bool) -> Iterator[str]:
    """Yield a note for each failure. A fork chooses what to fetch, so it gets no token for other repositories."""
    env = {} if from_fork else remote.env
    if options.lfs:
        yield from _fetch_lfs_files(clone, remote)
    if options.submodules:
        yield from _fetch_submodules(clone, env)
    for repository, ref in options.private_checkouts:
        try:
            _fetch_repository(clone, f"{remote.server_url}/{repository}.git", repository, ref, env)
        except GitError, OSError:
            yield f"The repository `{repository}` could not be fetched. {_TOKEN_ADVICE}"


def _fetch_repository(clone: Path, url: str, repository: str, ref: str, env: Mapping[str, str]) -> None:
    directory = clone / PRIVATE_CHECKOUT_DIRECTORY / repository
    if not directory.resolve().is_relative_to(clone.resolve() / PRIVATE_CHECKOUT_DIRECTORY):
        raise OSError(f"{directory} is outside {PRIVATE_CHECKOUT_DIRECTORY}.")
    with create_temporary_repository() as fetched:
        run_git(fetched, "fetch", "--quiet", "--depth=1", "--", url, ref or "HEAD", env=env)
        run_git(fetched, "checkout", "--quiet", "--detach", "FETCH_HEAD")
        shutil.copytree(fetched, directory, symlinks=True)


def _fetch_submodules(clone: Path, env: Mapping[str, str]) -> Iterator[str]:
    """Fetch each submodule separately, so that one failure does not block the others."""
    rows = (row.split("\t", 1) for row in split_paths(run_git(clone, "ls-files", "--stage", "-z")))
    for path in (path for entry, path in rows if entry.startswith("160000")):
        try:
            run_git(clone, "submodule", "update", "--init", "--recursive", "--", path, env=env)
        except GitError:
            yield f"The submodule `{path}` could not be fetched. {_TOKEN_ADVICE}"


def _fetch_lfs_files(clone: Path, remote: Remote) -> Iterator[str]:
    """Download from the repository's own LFS server, whichever one its `.lfsconfig` names."""
    if not (paths := run_git(clone, "ls-files", "-z", "--", ":(attr:filter=lfs)")):
        return
    sizes = run_git(clone, "grep", "-h", "^size [0-9]*$", "--", ":(attr:filter=lfs)", check=False)
    if sum(map(int, re.findall(rb"\d+", sizes))) > MAX_LFS_BYTES:
        yield f"The Git LFS files exceed the limit of {MAX_LFS_BYTES // 2**20} MB, so the sandbox has their pointers."
        return
    options = ("-c", f"lfs.url={remote.url}/info/lfs", "-c", "filter.lfs.clean=git-lfs clean -- %f")
    try:
        run_git(clone, *options, "lfs", "pull", env=remote.env)
    except GitError as error:
        yield f"The Git LFS files could not be fetched, so the sandbox has their pointers: {error.reason}."
    # Diffs and commits must keep the pointers.
    run_git(clone, "update-index", "--skip-worktree", "-z", "--stdin", input=paths)
