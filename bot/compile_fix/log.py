"""Progress events, each with named details. The command line and the action choose how they are shown."""

import logging
from collections.abc import Callable, Mapping
from typing import cast

type Event = tuple[str, Mapping[str, object]]

logger = logging.getLogger("compile_fix")


def info(event: str, /, **details: object) -> None:
    logger.info("%s %s", event, details)


def warning(event: str, /, **details: object) -> None:
    logger.warning("%s %s", event, details)


def set_handler(print_event: Callable[[str, Mapping[str, object]], None]) -> None:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            print_event(*cast(Event, record.args))

    logger.handlers, logger.propagate = [Handler()], False
    logger.setLevel(logging.INFO)
