"""Shows progress on standard error: a live status line on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Event, Thread

from compile_fix import log
from compile_fix.cli.output import get_elapsed_seconds, sanitize_text
from compile_fix.sandbox.monitor import latest_output

PLAIN_STATUS_INTERVAL_SECONDS = 30


class _Progress:
    def __init__(self) -> None:
        self.stage, self.last_print_time = "starting", time.monotonic()

    def print_event(self, event: str, values: Mapping[str, object]) -> None:
        """Write to the current `sys.stderr`, which the live display replaces."""
        details = ", ".join(f"{key}={value}" for key, value in values.items())
        self.stage = event
        latest_output.clear()
        self.print_line(f"{self.stage}{details and ': '}{details}")

    def print_line(self, text: str) -> None:
        self.last_print_time = time.monotonic()
        print(sanitize_text(f"[{get_elapsed_seconds():6.1f} s] {text}"), file=sys.stderr, flush=True)

    @property
    def status(self) -> str:
        lines = b"".join(latest_output.copy()).decode(errors="replace").strip().splitlines()
        return sanitize_text(f"{self.stage}: {lines[-1][:200]}" if lines else self.stage)


@contextmanager
def show_progress() -> Iterator[None]:
    progress = _Progress()
    log.set_handler(progress.print_event)
    with _show_live_status(progress) if sys.stderr.isatty() else _print_status_periodically(progress):
        yield


@contextmanager
def _show_live_status(progress: _Progress) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def render_status() -> Text:
        return Text(f"[{get_elapsed_seconds():6.1f} s] {progress.status}", "bold", no_wrap=True, overflow="ellipsis")

    with Live(console=Console(stderr=True), get_renderable=render_status, transient=True, redirect_stdout=False):
        yield


@contextmanager
def _print_status_periodically(progress: _Progress) -> Iterator[None]:
    def print_until_finished() -> None:
        while not finished.wait(1):
            if time.monotonic() - progress.last_print_time >= PLAIN_STATUS_INTERVAL_SECONDS:
                progress.print_line(progress.status)

    finished = Event()
    Thread(target=print_until_finished, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
