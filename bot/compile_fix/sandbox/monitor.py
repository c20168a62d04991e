"""Limits on a running command, enforced from outside its sandbox."""

import shutil
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from threading import Thread

from compile_fix.deadline import cancellation_event, raise_if_cancelled
from compile_fix.sandbox.protocol import CommandResult
from compile_fix.settings import MAX_LOG_BYTES

MIN_FREE_DISK_BYTES = 200 * 2**20
MIN_OBSERVATION_INTERVAL_SECONDS = 2

latest_output: deque[bytes] = deque(maxlen=1)  # the end of the last chunk of any command, for progress displays
output_observer = ContextVar[Callable[[str], None]]("output_observer")  # gets a running command's output at intervals


class _OutputBuffer:
    """Keeps both ends of a stream."""

    def __init__(self, max_output_bytes: int) -> None:
        self.half, self.total = max_output_bytes // 2, 0
        self.head, self.tail = bytearray(), bytearray()

    def read_chunks(self, chunks: Iterable[bytes]) -> None:
        with suppress(OSError):  # a killed command's stream may break
            for chunk in chunks:
                self.total += len(chunk)
                if b"\0" not in chunk:  # otherwise it is a trace
                    latest_output.append(chunk[-1000:])
                (self.head if len(self.head) < self.half else self.tail).extend(chunk)
                del self.tail[: -self.half]

    @property
    def text(self) -> str:
        gap = b"\n[output left out]\n" if self.total > len(self.head) + len(self.tail) else b""
        return (self.head + gap + self.tail).decode(errors="replace")


def monitor_command(
    chunks: Iterable[bytes],
    *,
    get_status: Callable[[], int],
    kill: Callable[[], None],
    timeout: float,
    max_output_bytes: int,
) -> CommandResult:
    started, output, reason = time.monotonic(), _OutputBuffer(max_output_bytes), ""
    reader = Thread(target=output.read_chunks, args=(chunks,), daemon=True)
    reader.start()
    observe_output, observation_time = output_observer.get(None), started + MIN_OBSERVATION_INTERVAL_SECONDS
    while not reason and not cancellation_event.is_set():
        reader.join(0.1)
        if not reader.is_alive():
            return CommandResult(get_status(), output.text, time.monotonic() - started)
        if observe_output and (now := time.monotonic()) > observation_time:
            observation_time = now + max(MIN_OBSERVATION_INTERVAL_SECONDS, (now - started) / 10)
            observe_output(output.text)
        if time.monotonic() - started > timeout:
            reason = f"it did not end within {timeout:.0f} s"
        elif output.total > MAX_LOG_BYTES:
            reason = f"its output passed the limit of {MAX_LOG_BYTES // 2**20} MB"
        elif shutil.disk_usage(tempfile.gettempdir()).free < MIN_FREE_DISK_BYTES:
            reason = "the disk is nearly full"
    raise_if_cancelled()  # closing the sandbox ends the command
    kill()
    reader.join(5)
    return CommandResult(124, output.text, time.monotonic() - started, reason)
