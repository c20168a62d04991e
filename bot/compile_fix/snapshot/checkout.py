"""Creates working trees from repositories."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from compile_fix.errors import InvalidInputError
from compile_fix.records import Source
from compile_fix.snapshot.history import CLONE_DEPTH
from compile_fix.source.git import IDENTITY, GitError, run_git

_NO_CREDENTIALS = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "credential.helper", "GIT_CONFIG_VALUE_0": ""}


def clone_repository(url: str, directory: Path, timeout: float) -> Source:
    """Clone the default branch of `url`. The source is public if HTTP serves it without credentials."""
    parts = urlsplit(url)
    safe_url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl() if "@" in parts.netloc else url
    is_public = safe_url == url and url.startswith(("http://", "https://"))
    command = ("clone", "--quiet", "--depth=1", "--recurse-submodules", "--", url, directory)
    try:
        run_git(directory, *command, env=_NO_CREDENTIALS if is_public else None, timeout=timeout)
    except GitError as error:
        reason = error.reason.replace(url, safe_url)
        raise InvalidInputError(f"{safe_url} cannot be cloned ({reason}); clone it and pass the directory.") from None
    return Source(repository=safe_url, public=is_public)


def check_out_source(
    source: Source, directory: Path, env: Mapping[str, str] | None = None, *, submodules: bool = False
) -> None:
    """Create the tree that `source` identifies in `directory`. Without a commit, that is the default branch."""
    directory.mkdir(parents=True, exist_ok=True)
    run_git(directory, "init", "--quiet", "--template=")
    run_git(directory, "remote", "add", "--", "origin", source.repository)
    commits = [commit for commit in (source.commit or "HEAD", source.merged_with, source.base) if commit]
    depth = CLONE_DEPTH if source.commit else 1
    run_git(directory, "fetch", "--quiet", f"--depth={depth}", "--", "origin", *commits, env=env)
    run_git(directory, "checkout", "--quiet", "--detach", source.merged_with or source.commit or "FETCH_HEAD")
    if source.merged_with:
        if not run_git(directory, "merge-base", "HEAD", source.commit, check=False):
            run_git(directory, "fetch", "--quiet", "--unshallow", "--", "origin", *commits, env=env)
        run_git(directory, "merge", "--quiet", "--no-ff", "--no-edit", "--no-gpg-sign", source.commit, env=IDENTITY)
    if submodules:
        run_git(directory, "submodule", "update", "--quiet", "--init", "--recursive", env=env)
    if source.uncommitted:
        run_git(directory, "apply", "--whitespace=nowarn", input=source.uncommitted)
