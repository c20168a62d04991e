"""Locks that this user's processes on one machine share. The kernel releases a lock when its holder dies."""

import fcntl
import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from threading import get_ident
from typing import IO

from compile_fix.deadline import raise_if_cancelled
from compile_fix.errors import InfrastructureError

POLL_INTERVAL_SECONDS = 0.05


def create_runtime_directory() -> Path:
    """The path ignores TMPDIR, which job schedulers set for each process, and is short enough for a socket."""
    directory = Path(f"/tmp/compile_fix.{os.getuid()}")
    directory.mkdir(0o700, exist_ok=True)
    status = directory.lstat()
    if status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700:
        raise InfrastructureError(f"{directory} is not a directory that only this user can access; remove it.")
    return directory


class MachineSemaphore:
    """At most `count` threads, in any processes, hold the semaphores of one `name`."""

    def __init__(self, name: str, count: int) -> None:
        self._paths = [create_runtime_directory() / f"{name}-{index}.lock" for index in range(count)]
        self._files_by_thread: dict[int, IO[str]] = {}

    def __enter__(self) -> None:
        while True:
            for path in self._paths:
                file = path.open("a")
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._files_by_thread[get_ident()] = file
                    return
                file.close()
            raise_if_cancelled()
            time.sleep(POLL_INTERVAL_SECONDS)

    def __exit__(self, *_: object) -> None:
        self._files_by_thread.pop(get_ident()).close()
