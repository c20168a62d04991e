"""A temporary copy on this machine, with a scrubbed environment. It confines nothing, unless it has a `uid`."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from compile_fix.sandbox.installations import get_selection_variables
from compile_fix.sandbox.monitor import monitor_command
from compile_fix.sandbox.protocol import MAX_OUTPUT_BYTES, CommandResult
from compile_fix.sandbox.watchdog import create_temporary_directory

_SUBDIRECTORIES = ("src", "home", "tmp")


class HostSandboxFactory:
    description = "a temporary copy on this machine, without a container"

    def __init__(self, uid: int | None = None, contents: TemporaryDirectory[str] | None = None) -> None:
        self._uid, self._contents = uid, contents

    def start_sandbox(self, *, offline: bool) -> HostSandbox:
        temporary = create_temporary_directory()
        for name in (*_SUBDIRECTORIES, "."):  # the parent last, since its new owner can replace its entries
            Path(temporary.name, name).mkdir(exist_ok=True)
            os.chown(Path(temporary.name, name), self._uid or -1, self._uid or -1)
        if self._contents:
            command = ["cp", "-a", f"{self._contents.name}/.", temporary.name]
            subprocess.run(command, check=True, **_get_credentials(self._uid))
        return HostSandbox(temporary, self._uid)

    def mount_source(self, directory: Path) -> bool:
        return False

    def close(self) -> None:
        if self._contents:
            self._contents.cleanup()


class HostSandbox:
    def __init__(self, temporary: TemporaryDirectory[str], uid: int | None) -> None:
        self._temporary: TemporaryDirectory[str] | None = temporary
        self._uid = uid
        directory = Path(temporary.name).resolve()
        self.root, self.tools_directory = str(directory / "src"), str(directory / "tools")
        self._env = get_selection_variables(os.environ) | {"HOME": f"{directory}/home", "TMPDIR": f"{directory}/tmp"}

    def run_script(
        self,
        script: str,
        arguments: Sequence[str],
        *,
        env: Mapping[str, str],
        timeout: float,
        max_output_bytes: int = MAX_OUTPUT_BYTES,
    ) -> CommandResult:
        # The outer shell kills remaining background processes, which would keep the output pipe open.
        outer = 'sh -c "$@"; status=$?; trap "" TERM; kill 0; exit $status'
        process = subprocess.Popen(
            ["/bin/sh", "-c", outer, "sh", f'cd "$0" || exit\n{script}', self.root, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **_get_credentials(self._uid, self._env | dict(env)),
        )

        def kill_group() -> None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        with process:
            assert process.stdout
            chunks = iter(partial(os.read, process.stdout.fileno(), 2**16), b"")
            try:
                return monitor_command(
                    chunks, get_status=process.wait, kill=kill_group, timeout=timeout, max_output_bytes=max_output_bytes
                )
            finally:
                kill_group()

    def extract_archive(self, archive: IO[bytes], directory: str = "") -> None:
        command = ["tar", "-xf", "-", "-C", directory or self.root]
        with subprocess.Popen(command, stdin=subprocess.PIPE, **_get_credentials(self._uid)) as tar:
            assert tar.stdin
            shutil.copyfileobj(archive, tar.stdin)

    def archive_directory(self, directory: str, target: Path) -> None:
        subprocess.run(["tar", "-cf", target, "-C", *os.path.split(directory)], check=True)

    def copy_file_out(self, path: str, target: Path) -> None:
        source = Path(self.root, path)
        if source.is_file() and source.resolve() == source:
            shutil.copy(source, target)

    def disable_network(self) -> None:
        """The host's network cannot be disabled, so this sandbox is used only on request."""

    def commit_filesystem(self) -> HostSandboxFactory:
        temporary, self._temporary = self._temporary, None
        return HostSandboxFactory(self._uid, temporary)

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()


def _get_credentials(uid: int | None, env: Mapping[str, str] = {}) -> dict[str, Any]:
    """Return the `Popen` arguments that run a process as `uid`, without this process's groups and variables."""
    identity = {"user": uid, "group": uid, "extra_groups": []} if uid else {}
    return {"env": {"PATH": os.environ.get("PATH", os.defpath), **env}} | identity
