"""Finds the build failures in a failed run. Test, network and infrastructure failures raise `SkipEvent`."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from compile_fix import diagnostics
from compile_fix.analysis.substitutes import Platform, find_platform
from compile_fix.deadline import cancellation_event
from compile_fix.github.client import GitHubClient, suppress_status
from compile_fix.github.events import SkipEvent
from compile_fix.github.logs import JobLog
from compile_fix.github.resources import Job, Run
from compile_fix.records import Diagnostic

LOG_RETRY_DELAY_SECONDS = 1.0
_SKIP_REASON_BY_KIND = {
    "test": "failed in its tests, not in the build",
    "network": "failed on the network, so a re-run may succeed",
    "infrastructure": "had an infrastructure failure, so a re-run may succeed",
}


@dataclass(frozen=True)
class BuildFailure:
    job: Job
    log: JobLog
    diagnostics: tuple[Diagnostic, ...]
    jobs: tuple[Job, ...]  # every job of the run

    @property
    def key(self) -> str:
        if not self.diagnostics:
            return sha256(self.job.name.encode()).hexdigest()[:16]
        return diagnostics.compute_failure_key(self.diagnostics)

    @property
    def platform(self) -> Platform | None:
        """None for Linux."""
        return find_platform(self.log.system or " ".join(self.job.labels))

    @property
    def is_linux(self) -> bool:
        return self.platform is None


def iterate_failures(
    client: GitHubClient, run: Run, *, is_forced: bool = False, job_id: int = 0
) -> Iterator[BuildFailure]:
    """Yield the distinct build failures of `run`, Linux jobs first, reading each log only when it is needed.

    If there is none, raise `SkipEvent` or, with `is_forced`, yield the failed jobs without diagnostics. With
    `job_id`, consider only that job if it failed.
    """
    items = client.iterate_pages(f"actions/runs/{run.id}/attempts/{run.run_attempt}/jobs", "jobs")
    jobs = tuple(map(Job.model_validate, items))
    failed_jobs = [job for job in jobs if job.conclusion == "failure"]
    failed_jobs = [job for job in failed_jobs if job.id == job_id] or failed_jobs
    failed_jobs.sort(key=lambda job: (bool(find_platform(" ".join(job.labels))), _has_failed_test_step(job), job.name))
    keys: set[str] = set()
    unrecognized: list[tuple[BuildFailure, str]] = []  # each with the reason to skip it
    for job in failed_jobs:
        if (log := _download_log(client, job)) is None:
            reason = f"The log of `{job.name}` has expired or is missing. Re-run the job."
            unrecognized.append((BuildFailure(job, JobLog(""), (), jobs), reason))
        elif (result := diagnostics.classify_log(log.text, root=log.checkout_directory)).kind != "build":
            problem = _SKIP_REASON_BY_KIND.get(result.kind, "shows no build failure")
            reason = f"The job `{job.name}` {problem}: {result.reason}"
            unrecognized.append((BuildFailure(job, log.remove_output(), (), jobs), reason))
        elif (failure := BuildFailure(job, log, result.diagnostics, jobs)).key not in keys:
            keys.add(failure.key)
            yield failure
    if not keys:
        if not (is_forced and unrecognized):
            raise SkipEvent(unrecognized[0][1] if unrecognized else "No job of the run failed.")
        yield from (failure for failure, _ in unrecognized)


def _has_failed_test_step(job: Job) -> bool:
    return any("test" in name.lower() and "build" not in name.lower() for name in job.reached_steps[-1:])


def _download_log(client: GitHubClient, job: Job) -> JobLog | None:
    """Return None if the log has expired or is missing. The download is retried once, as logs appear late."""
    for delay in (0, LOG_RETRY_DELAY_SECONDS):
        cancellation_event.wait(delay)
        with suppress_status(404, 410):
            return JobLog(client.download_bytes(f"actions/jobs/{job.id}/logs").decode(errors="replace"))
    return None
