"""Checks the set-up: the jobs, Docker, the models and the token."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from compile_fix import sandbox
from compile_fix.action.inputs import Inputs
from compile_fix.deadline import Deadline, raise_if_cancelled
from compile_fix.errors import CompileFixError
from compile_fix.github.client import GitHubClient, suppress_status
from compile_fix.github.pulls import PULLS_SETTING
from compile_fix.models import create_models
from compile_fix.records import Message, Record, Source
from compile_fix.sandbox.watchdog import create_source_directory
from compile_fix.settings import Settings
from compile_fix.snapshot.checkout import check_out_source
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.trajectory.redaction import Redactor
from compile_fix.workflow.discovery import JobStatus, list_job_statuses

MODEL_TIMEOUT_SECONDS = 60


class SetupCheck(Record):
    name: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class SetupReport:
    jobs: list[JobStatus]
    checks: list[SetupCheck]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)

    @property
    def message(self) -> str:
        failures = [f"The check of {check.name} failed: {check.detail}" for check in self.checks if not check.ok]
        replayable_count = sum(job.replayable for job in self.jobs)
        return " ".join([f"{replayable_count} of {len(self.jobs)} jobs can be replayed.", *failures])


def check_setup(directory: Path, settings: Settings) -> SetupReport:
    with Snapshot.from_directory(directory) as snapshot:
        jobs = list(list_job_statuses(snapshot.create_tree()))
    checks = {"docker": _check_docker, "model": lambda: _check_models(settings)}
    return SetupReport(jobs, [_run_check(name, check, settings) for name, check in checks.items()])


def check_action_setup(client: GitHubClient, branch: str, inputs: Inputs) -> SetupReport:
    """Check the default `branch` and the token. The only thing created is a blob that no commit refers to."""

    def check_actions() -> str:
        client.get_json("actions/runs", per_page=1)
        return "The token can read runs."

    def check_contents() -> str:
        client.send_write("POST", "git/blobs", {"content": "compile-fix"})
        return "The token can create commits."

    def check_pull_requests() -> str:
        if not inputs.can_publish:
            client.get_json("pulls", per_page=1)
            return "The token can read pull requests."
        with suppress_status(422):  # GitHub checks the permission before it refuses to merge a branch into itself
            client.send_write("POST", "pulls", {"head": branch, "base": branch, "title": "compile-fix"})
        return f"The token can write pull requests. It cannot read this setting, so check it: {PULLS_SETTING}."

    with create_source_directory() as directory:
        check_out_source(Source(repository=client.remote.url), directory, client.remote.env)
        report = check_setup(directory, inputs.settings)
    checks = {"actions: read": check_actions, "pull-requests": check_pull_requests}
    checks |= {"contents: write": check_contents} if inputs.can_publish else {}
    report.checks.extend(_run_check(name, check, inputs.settings) for name, check in checks.items())
    return report


def _run_check(name: str, check: Callable[[], str], settings: Settings) -> SetupCheck:
    try:
        return SetupCheck(name=name, ok=True, detail=check())
    except CompileFixError as error:
        raise_if_cancelled()
        return SetupCheck(name=name, ok=False, detail=Redactor(settings.secrets).redact_data(str(error)))


def _check_docker() -> str:
    return f"Docker {sandbox.get_engine_info()['ServerVersion']} is running."


def _check_models(settings: Settings) -> str:
    solver, judge = create_models(settings)
    models = list(filter(None, (solver, judge if settings.judge_model or settings.judge_base_url else None)))
    for model in models:
        model.generate_reply([Message(role="user", content="Reply with OK.")], deadline=Deadline(MODEL_TIMEOUT_SECONDS))
    names = " and ".join(dict.fromkeys(model.name for model in models))
    return f"{names} replied." if names else "No model is configured, so only proven fixes are published."
