"""The timeout and the cancellation of a run."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event

from compile_fix.errors import InfrastructureError
from compile_fix.records import ExitCause

# Set on SIGINT or SIGTERM. Every thread stops at its next deadline check.
cancellation_event = Event()


def raise_if_cancelled() -> None:
    if cancellation_event.is_set():
        raise InfrastructureError("The run was cancelled.", ExitCause.CANCELLED)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end_time = time.monotonic() + seconds

    def get_remaining_seconds(self, reserve_seconds: float = 0) -> float:
        """Return the seconds until the deadline minus `reserve_seconds`. Raise if the result is not positive."""
        raise_if_cancelled()
        if (remaining := self._end_time - time.monotonic() - reserve_seconds) <= 0:
            message = f"The time limit of {self.seconds:g} s was reached; raise the timeout to allow more."
            raise InfrastructureError(message, ExitCause.SYSTEM_TIMEOUT)
        return remaining

    def raise_if_expired(self, reserve_seconds: float = 0) -> None:
        self.get_remaining_seconds(reserve_seconds)

    @contextmanager
    def pause_while_acquiring(self, lock: AbstractContextManager[object]) -> Iterator[None]:
        """Hold `lock`, and extend the deadline by the time spent waiting for it."""
        start_time = time.monotonic()
        with lock:
            self._end_time += time.monotonic() - start_time
            yield
