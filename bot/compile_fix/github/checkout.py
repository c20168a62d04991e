"""Checks out the source that a failed job built, and finds that job in its workflow file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from compile_fix import log, workflow
from compile_fix.errors import InvalidInputError
from compile_fix.github.attachments import fetch_attachments
from compile_fix.github.client import GitHubClient, suppress_with_warning
from compile_fix.github.events import SkipEvent
from compile_fix.github.logs import JobLog
from compile_fix.github.remote import Remote
from compile_fix.github.resources import Repository, Run
from compile_fix.github.target import Target
from compile_fix.github.triage import BuildFailure
from compile_fix.records import Source
from compile_fix.sandbox.watchdog import create_source_directory
from compile_fix.snapshot.checkout import check_out_source
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.source.git import GitError, run_git
from compile_fix.workflow.jobs import CheckoutOptions


@dataclass(frozen=True)
class Checkout:
    clone: Path  # never modified by a build
    snapshot: Snapshot
    matrix_jobs: list[workflow.MatrixJob]
    failed_job: workflow.MatrixJob | None
    notes: tuple[str, ...] = ()  # about the files that CI had and that could not be fetched


class SkipFailure(SkipEvent):
    """This failure is not repaired, but another one of the same run may be."""


@contextmanager
def check_out(
    client: GitHubClient, repository: Repository, target: Target, failure: BuildFailure, last_green: str = ""
) -> Iterator[Checkout]:
    remote, merged_with = client.remote, _find_merge_base(client.remote, target, failure.log)
    base_branch = target.pull.base.ref if target.pull else repository.default_branch
    source = Source(
        repository=remote.url,
        commit=target.commit,
        merged_with=merged_with,
        base=last_green or _find_last_green_commit(client, target, merged_with, base_branch),
        public=not repository.private,
    )
    with ExitStack() as stack:
        clone = stack.enter_context(create_source_directory())
        try:
            check_out_source(source, clone, remote.env)
        except GitError as error:
            if merged_with and run_git(clone, "ls-files", "--unmerged"):
                raise SkipEvent("The pull request conflicts with its base; update the branch first.") from error
            raise
        snapshot = stack.enter_context(Snapshot.from_directory(clone, source.base, named=source))
        checkout = find_failed_job(clone, snapshot, remote, target, failure)
        job = checkout.failed_job
        options = job.checkout_options if job else CheckoutOptions(submodules=(clone / ".gitmodules").is_file())
        notes = tuple(fetch_attachments(clone, remote, options, from_fork=target.from_fork))
        if options != CheckoutOptions(options.path):
            snapshot = stack.enter_context(Snapshot.from_directory(clone, source.base, named=source))
        yield replace(checkout, snapshot=snapshot, notes=notes)


def find_failed_job(clone: Path, snapshot: Snapshot, remote: Remote, target: Target, failure: BuildFailure) -> Checkout:
    matrix_jobs = _list_matrix_jobs(snapshot, remote, target)
    matrix_job = workflow.find_matrix_job(matrix_jobs, failure.job.name)
    if matrix_jobs and matrix_job is None:
        log.warning("the workflow file has no job of this name", job=failure.job.name)
    if any(job.has_environment for job in ([matrix_job] if matrix_job else matrix_jobs)):
        raise SkipFailure(f"The job `{failure.job.name}` may deploy to an environment, so it is not replayed.")
    return Checkout(clone, snapshot, matrix_jobs, matrix_job)


def _list_matrix_jobs(snapshot: Snapshot, remote: Remote, target: Target) -> list[workflow.MatrixJob]:
    run, pull = target.run, target.merged_pull
    trigger = workflow.Trigger(
        repository=remote.repository,
        server_url=remote.server_url,
        sha=target.commit,
        ref=f"refs/pull/{pull.number}/merge" if pull else f"refs/heads/{target.branch}",
        event_name=run.event,
        head_ref=pull.head.ref if pull else "",
        base_ref=pull.base.ref if pull else "",
        actor=run.actor.login if run.actor else "",
        run_id=str(run.id),
        run_number=str(run.run_number),
        event={"number": pull.number, "pull_request": pull.model_dump(mode="json")} if pull else {},
    )
    try:
        return workflow.list_matrix_jobs(snapshot.create_tree(), run.workflow_file, trigger)
    except InvalidInputError as error:
        log.warning("cannot replay the workflow", reason=str(error))
        return []


def _find_merge_base(remote: Remote, target: Target, log: JobLog) -> str:
    """Return the base commit of the merge that CI built. Trust `log` only for a commit on the base branch."""
    if not (pull := target.merged_pull):
        return ""
    logged_base = log.find_merge_base(target.commit)
    if not logged_base and log.built_commit == target.commit:
        return ""  # the workflow checks out the head itself
    if logged_base not in ("", pull.base.sha) and logged_base in remote.list_history(f"refs/heads/{pull.base.ref}"):
        return logged_base
    return pull.base.sha


def list_green_commits(client: GitHubClient, failed_run: Run, branch: str) -> set[str]:
    """Return the recent commits of `branch` on which the workflow of `failed_run` succeeded."""
    with suppress_with_warning("the history of runs"):
        runs = client.iterate_runs(branch=branch, status="success")
        return {run.head_sha for run in runs if run.workflow_file == failed_run.workflow_file}
    return set()


def _find_last_green_commit(client: GitHubClient, target: Target, merged_with: str, base_branch: str) -> str:
    """Return the nearest ancestor that is green or on `base_branch`, otherwise `merged_with`."""
    green_commits = list_green_commits(client, target.run, target.branch)
    with suppress_with_warning("the history of commits"):
        if base_branch not in ("", target.branch) and not merged_with:
            green_commits.update(client.remote.list_history(f"refs/heads/{base_branch}"))
        ancestors = client.remote.list_history(target.commit)[1:] if green_commits else []
        nearest = next((ancestor for ancestor in ancestors if ancestor in green_commits), "")
        # Without `merged_with` in its history, the base's new commits would be in the breaking diff.
        if nearest and (not merged_with or merged_with in client.remote.list_history(nearest)):
            return nearest
    return merged_with
