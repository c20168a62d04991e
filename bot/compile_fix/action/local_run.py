"""Repairs a failed GitHub run in a local clone, by replaying its job on the working tree."""

import re

from compile_fix import pipeline
from compile_fix.agent import Session
from compile_fix.errors import InvalidInputError
from compile_fix.github.checkout import find_failed_job
from compile_fix.github.client import GitHubApiError
from compile_fix.github.events import SkipEvent
from compile_fix.github.history import RunHistory
from compile_fix.github.remote import get_server_url
from compile_fix.github.target import Target
from compile_fix.github.triage import iterate_failures
from compile_fix.job import JobReplay
from compile_fix.records import Outcome, Result
from compile_fix.snapshot.snapshot import Snapshot

_RUN_PATH_PATTERN = r"/([^/]+/[^/]+)/actions/runs/(\d+)(?:/job/(\d+))?(?![^/?#])"


def fix_run(session: Session, snapshot: Snapshot, url: str, hint: str) -> Result:
    """`url` is the page of a run or of one of its jobs."""
    server_url = get_server_url()
    if not (match := re.match(re.escape(server_url) + _RUN_PATH_PATTERN, url)):
        raise InvalidInputError(f"--run expects a URL such as {server_url}/OWNER/REPO/actions/runs/ID.")
    if not session.settings.github_token.get_secret_value():
        raise InvalidInputError("GitHub serves logs only with a token. Set GITHUB_TOKEN.")
    client = RunHistory(match[1], session.settings).client
    try:
        run = client.get_run(int(match[2]))
        failure = next(iterate_failures(client, run, is_forced=True, job_id=int(match[3] or 0)))
        target = Target(run, run.head_branch or "", run.head_sha)
        checkout = find_failed_job(snapshot.root, snapshot, client.remote, target, failure)
    except SkipEvent as skip:
        raise InvalidInputError(str(skip)) from None
    except GitHubApiError as error:
        if error.code not in (401, 404):
            raise
        raise InvalidInputError(f"The run {url} was not found. Check the URL and GITHUB_TOKEN.") from None
    replay = JobReplay(session, checkout, failure, hosted=False, is_local=True)
    environment = replay.choose_environment(replay.matrix_job)
    recipe = replay.create_recipe(replay.matrix_job, environment)
    result = pipeline.fix_build(
        session,
        snapshot,
        [recipe] if recipe else [],
        expected=failure.diagnostics,
        platform=failure.platform,
        hint=hint,
        environment=environment,
        list_other_recipes=replay.list_other_recipes,
    )
    if result.outcome is Outcome.NOT_REPRODUCED and snapshot.source.commit != run.head_sha:
        return result.replace(message=f"{result.message} The run built {run.head_sha[:7]}, which is not checked out.")
    return result
