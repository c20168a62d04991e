"""The GitHub Action: handles one event, and writes a pull request, a job summary and outputs."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from compile_fix import log
from compile_fix.action.handler import EventHandler
from compile_fix.action.handoff import PATCH_PATH
from compile_fix.action.inputs import Inputs
from compile_fix.action.report import ActionReport
from compile_fix.action.runner import ActionsRunner
from compile_fix.errors import CompileFixError
from compile_fix.records import Outcome


def main() -> int:
    """Return a nonzero exit status only for an error, so that a skipped or failed repair adds no failed check."""
    runner = ActionsRunner(os.environ)
    report = ActionReport(runner.redactor)
    store = handler = None
    with runner.configure_logging():
        with _report_errors(report):
            inputs = Inputs.from_environment(os.environ)
            store = inputs.settings.store
            handler = EventHandler(runner, inputs, report)
            handler.handle_event()
        if handler:
            with _report_errors(report):
                handler.publisher.post_comments()
    runner.write_annotation("error" if report.outcome is Outcome.ERROR else "notice", report.message)
    runner.write_summary(report.render_template("summary"))
    runner.write_outputs(
        outcome=report.outcome,
        message=report.message,
        pull_request_url=report.pull_url,
        branch=report.branch,
        patch=runner.get_host_path(store / PATCH_PATH) if store and report.patch else "",
        store=runner.get_host_path(store) if store else "",
    )
    if store:
        runner.restore_ownership(store)
    return report.exit_status if report.outcome is Outcome.ERROR else 0


@contextmanager
def _report_errors(report: ActionReport) -> Iterator[None]:
    try:
        yield
    except CompileFixError as error:
        report.set_outcome(Outcome.ERROR, str(error))
        report.exit_status = error.exit_status
    except KeyboardInterrupt:
        report.set_outcome(Outcome.ERROR, "The run was cancelled.")
    except Exception as error:  # its message may quote a log, and the outputs must still be written
        stack = traceback.format_tb(error.__traceback__)
        log.warning("unexpected error", error=repr(error), traceback=stack)
        report.set_outcome(Outcome.ERROR, f"An unexpected {type(error).__name__} occurred. See the job's log.")
