"""The process boundary: signals, results and exit statuses."""

import gc
import json
import signal
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, NoReturn

import typer

from compile_fix.cli.output import print_text

_COSTS = {"seconds": 0, "tokens": 0, "cost_usd": 0}
# The JSON output of a failed command has the same keys as that of a successful one.
_ERROR_DEFAULTS: dict[str, dict[str, Any]] = {
    "fix": dict.fromkeys(("break_cause", "exit_cause", "reward", "review", "suggestion", "trajectory"))
    | {"failed_checks": [], "missing_packages": [], **_COSTS},
    "judge": {"compiles": False, "accepted": False, "reward": None},
    "build": {"commands": [], "packages": [], "artifacts": [], **_COSTS},
}
_progress_display = ExitStack()


def run_app(app: typer.Typer) -> NoReturn:
    if "--help" in sys.argv or len(sys.argv) == 1:
        app()

    gc.set_threshold(100_000)  # most objects are modules, tokens or paths, which live until the end
    from compile_fix.cli.progress import show_progress
    from compile_fix.errors import CompileFixError

    _handle_signals()
    try:
        with _progress_display:
            if sys.argv[1] != "action":  # the action writes the runner's log format
                _progress_display.enter_context(show_progress())
            sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:
        _exit_with_error(f"{error.format_message()} See compile-fix --help.", 2)
    except CompileFixError as error:
        _exit_with_error(str(error), error.exit_status)
    except OSError as error:
        _exit_with_error(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.", 3)
    except KeyboardInterrupt, typer.Abort:
        _exit_with_error("The run was cancelled.", 3)


def print_and_exit(data: Mapping[str, Any], text: str, status: int = 0, *, as_json: bool) -> NoReturn:
    """Print `data` as JSON, or else `text`, and exit with `status`."""
    _progress_display.close()
    if as_json:
        print(json.dumps(data))
    else:
        print_text(text, sys.stderr if status > 1 else sys.stdout)
    sys.exit(status)


def _exit_with_error(message: str, status: int) -> NoReturn:
    command = sys.argv[1]
    data = {"outcome": "error", "message": message} | _ERROR_DEFAULTS.get(command, {})
    if command == "judge":
        data["reasons"] = [message]
    print_and_exit(data, f"error: {message}", status, as_json="--json" in sys.argv)


def _handle_signals() -> None:
    """The first signal lets the run clean up and save its trajectory. The second exits at once."""
    from compile_fix.deadline import cancellation_event

    def cancel_run(*_: object) -> None:
        if cancellation_event.is_set():
            raise KeyboardInterrupt
        cancellation_event.set()

    signal.signal(signal.SIGINT, cancel_run)
    signal.signal(signal.SIGTERM, cancel_run)
