"""Runs git."""

import math
import os
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

from compile_fix.deadline import raise_if_cancelled
from compile_fix.errors import InfrastructureError
from compile_fix.records import ExitCause

POLL_INTERVAL_SECONDS = 2  # a command that ends sooner is not cancelled, so cleaning up still works

# The same diff whatever the user's configuration says.
DIFF_ARGUMENTS = (
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--no-relative",
)
NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
IDENTITY = {f"GIT_{role}_{part}": "compile-fix" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}

_SET_BY_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
_QUIET = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LFS_SKIP_SMUDGE": "1"}


class GitError(InfrastructureError):
    def __init__(self, command: str, stderr: bytes) -> None:
        lines = stderr.decode(errors="replace").strip().splitlines()
        causes = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
        self.reason = "; ".join((causes or lines)[:2]).rstrip(".")
        super().__init__(f"git {command} failed: {self.reason}.")


def run_git(
    repo: Path,
    *arguments: str | Path,
    input: bytes | None = None,
    env: Mapping[str, str] | None = None,
    check: bool = True,
    timeout: float | None = None,
) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if name not in _SET_BY_HOOKS}
    command = ["git", "-C", repo, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", *arguments]
    try:
        env = inherited | _QUIET | dict(env or {})
        process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env)
    except FileNotFoundError:
        raise InfrastructureError("git is not installed; install it and try again.") from None
    end_time = time.monotonic() + (math.inf if timeout is None else timeout)
    with process, ExitStack() as stack:
        stack.callback(process.kill)
        while (remaining := end_time - time.monotonic()) > 0:
            with suppress(subprocess.TimeoutExpired):
                stdout, stderr = process.communicate(input, min(remaining, POLL_INTERVAL_SECONDS))
                if check and process.returncode:
                    raise GitError(str(arguments[0]), stderr)
                return stdout
            input = None  # the first call keeps it
            raise_if_cancelled()
    raise InfrastructureError(f"git {arguments[0]} did not end within the time limit.", ExitCause.SYSTEM_TIMEOUT)


def resolve_revision(repo: Path, name: str) -> str:
    """Return the commit that `name` refers to, or ""."""
    output = run_git(repo, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}", check=False)
    return output.decode().strip()


def split_paths(listing: bytes) -> list[str]:
    """The paths in the output of a command run with -z."""
    return os.fsdecode(listing).split("\0")[:-1]


@contextmanager
def create_temporary_repository() -> Iterator[Path]:
    """An empty repository in which git converts nothing."""
    with TemporaryDirectory(prefix="compile-fix-") as directory:
        repo = Path(directory)
        run_git(repo, "init", "--quiet", "--template=", env=NO_USER_CONFIG)
        (repo / ".git/info").mkdir()
        (repo / ".git/info/attributes").write_text("* -text -filter -ident -working-tree-encoding !diff\n")
        yield repo
