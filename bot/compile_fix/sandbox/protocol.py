"""The interface of every kind of sandbox."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

MAX_OUTPUT_BYTES = 2**24


@dataclass(frozen=True)
class CommandResult:
    status: int
    output: str  # both streams, without the middle of a very long one
    seconds: float = 0
    termination_reason: str = ""  # why the monitor stopped it

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def timed_out(self) -> bool:
        return bool(self.termination_reason)


class Sandbox(Protocol):
    root: str  # the source directory
    tools_directory: str  # a directory outside the source, for the workspace's own files

    def run_script(
        self,
        script: str,
        arguments: Sequence[str],
        *,
        env: Mapping[str, str],
        timeout: float,
        max_output_bytes: int = MAX_OUTPUT_BYTES,
    ) -> CommandResult:
        """Run `script` with `sh` in `root`."""

    def extract_archive(self, archive: IO[bytes], directory: str = "") -> None:
        """Extract a tar stream in the absolute `directory`, or else in `root`."""

    def archive_directory(self, directory: str, target: Path) -> None:
        """Write the absolute `directory` to `target` as a tar stream whose paths start with its name."""

    def copy_file_out(self, path: str, target: Path) -> None:
        """Copy `path` to `target` if it is a regular file."""

    def disable_network(self) -> None: ...

    def commit_filesystem(self) -> SandboxFactory:
        """Stop this sandbox, and return a factory for sandboxes that start with its filesystem."""

    def close(self) -> None: ...


class SandboxFactory(Protocol):
    """Starts identical sandboxes."""

    description: str

    def start_sandbox(self, *, offline: bool) -> Sandbox: ...

    def mount_source(self, directory: Path) -> bool:
        """Make this machine's `directory` the root of each sandbox, copy-on-write. Return whether that is possible."""

    def close(self) -> None: ...
