"""Retries requests to remote services with exponential backoff."""

import random
from collections.abc import Callable
from itertools import count

from compile_fix import log
from compile_fix.deadline import Deadline, cancellation_event, raise_if_cancelled


class TransientError(Exception):
    """A failure that a later attempt may not have. `retry_after` is the delay in seconds that the service asked for."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.attempt_count = 1


def call_with_retries[T](
    request: Callable[[], T],
    *,
    max_attempts: int,
    initial_delay: float,
    max_delay: float,
    deadline: Deadline | None = None,
) -> T:
    """Call `request` until it raises no `TransientError`.

    Re-raise that error after `max_attempts`, or if the next delay would exceed `max_delay` or `deadline`.
    """
    attempts = count(1)
    while True:
        try:
            return request()
        except TransientError as error:
            error.attempt_count = attempt = next(attempts)
            delay = max(error.retry_after, initial_delay * 2 ** (attempt - 1) * random.uniform(0.75, 1))
            if attempt >= max_attempts or delay > max_delay or (deadline and delay > deadline.get_remaining_seconds()):
                raise
            log.info("retrying", reason=str(error), seconds=round(delay, 1))
            cancellation_event.wait(delay)
            raise_if_cancelled()
