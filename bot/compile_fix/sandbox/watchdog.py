"""Removes this process's containers, commands and temporary directories if it is killed.

A shell outside the process group reads a pipe. If the pipe closes before "done" arrives, it runs this module.
"""

import atexit
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import IO

_WAIT_FOR_EXIT = 'items=$(cat); case $items in *done) ;; *) printf %s "$items" | "$0" -P -m "$1" ;; esac'
# Deleting files one at a time is slow on a disk with synchronous discard.
DELETE_COMMAND = ("/bin/sh", "-c", 'find "$0" -xdev -type f -print0 | xargs -0 -P 32 -n 500 rm -f')
_start_lock = Lock()


def create_temporary_directory(parent: Path | None = None) -> TemporaryDirectory[str]:
    directory = TemporaryDirectory(prefix="compile-fix-", dir=parent, ignore_cleanup_errors=True)
    _send_line(f"directory {Path(directory.name).resolve()}")
    return directory


@contextmanager
def create_source_directory(parent: Path | None = None) -> Iterator[Path]:
    """Yield a temporary directory for many files, in which no untrusted process may run."""
    with create_temporary_directory(parent) as name:
        try:
            yield Path(name).resolve()
        finally:
            subprocess.run([*DELETE_COMMAND, name], capture_output=True, check=False)


def register_docker_owner(owner: str) -> None:
    _send_line(f"docker {owner}")


def _send_line(line: str) -> None:
    with _start_lock, suppress(OSError):
        _start_watchdog().write(os.fsencode(f"{line}\n"))


@cache
def _start_watchdog() -> IO[bytes]:
    process = subprocess.Popen(
        ["/bin/sh", "-c", _WAIT_FOR_EXIT, sys.executable, __name__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(process.communicate, b"done")
    assert process.stdin
    return process.stdin


def _kill_processes_in(directories: list[Path]) -> None:
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with suppress(OSError):
            if any(link.readlink().is_relative_to(directory) for directory in directories):
                os.kill(int(link.parent.name), signal.SIGKILL)


def main() -> None:
    items = [line.partition(" ") for line in os.fsdecode(sys.stdin.buffer.read()).splitlines()]
    directories = [Path(value) for kind, _, value in items if kind == "directory"]
    _kill_processes_in(directories)
    for directory in directories:
        shutil.rmtree(directory, ignore_errors=True)
    for owner in (value for kind, _, value in items if kind == "docker"):
        from compile_fix.sandbox import engine

        engine.remove_owned_objects(owner)


if __name__ == "__main__":
    main()
