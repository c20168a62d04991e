"""The stage of the action that builds. It writes to the store, never to GitHub."""

from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from compile_fix import diagnostics, pipeline, reproduce
from compile_fix.action import handoff
from compile_fix.action.handoff import RepairRecord
from compile_fix.action.request import RepairRequest, RequestKind
from compile_fix.agent import Session, truncate_middle
from compile_fix.github.checkout import Checkout
from compile_fix.github.client import suppress_with_warning
from compile_fix.github.events import SkipEvent
from compile_fix.github.remote import Remote
from compile_fix.job import JobReplay
from compile_fix.records import Outcome, Result
from compile_fix.settings import Settings
from compile_fix.trajectory.document import Label
from compile_fix.workspace import SetupError, Workspace
from compile_fix.workspace.packages import format_install_command

JOB_DURATION_MULTIPLIER = 5  # the default timeout grows by this multiple of the run's longest job
MAX_PREVIOUS_PATCH_CHARACTERS = 4_000
INSTRUCTION_FILE_NAMES = ("AGENTS.md", "CLAUDE.md")


class RepairAttempt:
    def __init__(
        self, settings: Settings, remote: Remote, checkout: Checkout, request: RepairRequest, *, is_hosted: bool
    ) -> None:
        self._checkout, self._request, self._failure = checkout, request, request.failure
        self._notes = list(checkout.notes)
        self._session = self._create_session(settings, remote)
        self._replay = JobReplay(self._session, checkout, self._failure, is_hosted)
        matrix_job = self._replay.matrix_job
        self._environment = self._replay.choose_environment(matrix_job)
        self._recipes = [recipe] if (recipe := self._replay.create_recipe(matrix_job, self._environment)) else []
        self._notes += filter(None, [self._replay.describe_runner_mismatch()])

    def _create_session(self, settings: Settings, remote: Remote) -> Session:
        """Subtract the usage of the request's earlier repairs from the budget."""
        previous = self._request.previous
        if "timeout" not in settings.model_fields_set:
            max_job_seconds = max(job.seconds for job in self._failure.jobs)
            settings = settings.replace(timeout=settings.timeout + JOB_DURATION_MULTIPLIER * max_job_seconds)
        settings = settings.replace(
            max_steps=settings.max_steps - previous.model_calls,
            max_tokens=settings.max_tokens - previous.tokens,
            max_cost=settings.max_cost - previous.cost_usd,
        )
        if self._request.feedback:  # a fixer would ignore the hint, and repeat its patch
            settings = settings.replace(without=settings.without | {"fixers"})
        session = Session.from_settings(settings)
        advice = "Set a model's API key."
        if min(settings.max_steps, settings.max_tokens) <= 0 or (previous.cost_usd and settings.max_cost <= 0):
            advice = "The earlier repairs used up the budget. Increase `max-steps`, `max-tokens` or `max-cost`."
            session = replace(session, model=None, judge_model=None)
            self._notes.append(advice)
        if not session.model:
            if self._request.feedback:
                raise SkipEvent(f"Only a model can follow a hint. {advice}")
            return session
        instructions = "\n\n".join(filter(None, (settings.instructions, self._read_instructions(remote))))
        return replace(session, settings=settings.replace(instructions=instructions))

    def _read_instructions(self, remote: Remote) -> str:
        """Return the file nearest to the first error, from the default branch, which a pull request cannot change."""
        error_path = PurePosixPath(next((error.file for error in self._failure.diagnostics if error.file), ""))
        paths = [str(directory / name) for directory in error_path.parents for name in INSTRUCTION_FILE_NAMES]
        with suppress_with_warning("the project's instructions"):
            return remote.read_first_file([*paths, *INSTRUCTION_FILE_NAMES])
        return ""

    def is_base_broken(self) -> bool:
        """Return whether the pull request's base commit has the same failure without the pull request."""
        snapshot = self._checkout.snapshot
        if snapshot.source.base != snapshot.source.merged_with or not (base := snapshot.create_last_green_tree()):
            return False
        recipes = reproduce.list_candidate_recipes(self._session, snapshot, self._recipes, self._environment)
        if recipe := next(iter(recipes), None):
            with suppress(SetupError), Workspace(base, recipe, self._session.deadline) as workspace:
                return diagnostics.is_same_failure(self._failure.diagnostics, workspace.run_build().diagnostics)
        return False

    def run_repair(self) -> RepairRecord:
        snapshot, pull = self._checkout.snapshot, self._request.target.pull
        result = pipeline.fix_build(
            self._session,
            snapshot,
            self._recipes,
            expected=self._failure.diagnostics,
            platform=self._failure.platform,
            hint=self._format_hint(),
            release_notes=pull.body or "" if pull and pull.user and pull.user.is_bot else "",
            accepted_patch=self._request.previous.patch if self._request.kind is RequestKind.REAPPLICATION else b"",
            environment=self._environment,
            list_other_recipes=self._replay.list_other_recipes,
        )
        self._link_episode()
        repair = RepairRecord(
            commit=self._request.target.commit,
            merged_with=snapshot.source.merged_with,
            key=self._failure.key,
            result=self._explain_not_reproduced(result),
            notes=(*self._notes, *filter(None, [self._describe_missing_packages(result)])),
        )
        if repair.patch and result.verdict:
            checked = result.verdict.checked_jobs
            unchecked = tuple(name for name in self._list_other_job_names() if name not in checked)
            repair = repair.replace(checked=checked, unchecked=unchecked)
        handoff.save_record(repair, self._session.settings.store, self._session.episode.redactor)
        return repair

    def _format_hint(self) -> str:
        request = self._request
        hint = request.target.command.hint if request.target.command else ""
        if not (request.feedback and request.previous.patch and request.previous.commit == request.target.commit):
            return hint
        patch = truncate_middle(request.previous.patch.decode(errors="replace"), MAX_PREVIOUS_PATCH_CHARACTERS)
        return f"{hint}\n\nThat is feedback on this earlier patch, which is not applied to the source:\n{patch}"

    def _link_episode(self) -> None:
        request, episode = self._request, self._session.episode
        first_episode = {"first_episode": request.previous.first_episode} if request.previous.first_episode else {}
        episode.add_notes(run=request.target.run.id, **first_episode)
        if request.feedback:
            with episode.edit_trajectory() as trajectory:
                trajectory.facts.labels.append(episode.redactor.redact_record(Label(feedback=request.feedback)))

    def _explain_not_reproduced(self, result: Result) -> Result:
        """Report as `NOT_REPRODUCED` a missing recipe or a passing build."""
        if result.outcome is Outcome.ERROR and result.exit_cause is None:
            message = "No Linux build was detected in the workflow or in the source. Set the `build` input."
            return result.replace(outcome=Outcome.NOT_REPRODUCED, message=message)
        return result.replace(outcome=Outcome.NOT_REPRODUCED) if result.outcome is Outcome.ALREADY_BUILDS else result

    def _describe_missing_packages(self, result: Result) -> str:
        if not result.missing_packages:
            return ""
        steps = (step for recipe in self._recipes if recipe.origin == "workflow" for step in recipe.steps)
        position = next((f"the step `{step.title}`" for step in steps if step.phase == "build"), "the build")
        line = f"- run: {format_install_command(result.missing_packages)}"
        path = self._request.target.run.workflow_file
        return f"In `{path}`, add `{line}` to the job `{self._failure.job.name}`, before {position}."

    def _list_other_job_names(self) -> list[str]:
        """Return the rest of the replayed job's matrix, and the run's other failed jobs."""
        replayed, failure = self._replay.matrix_job, self._failure
        others = (job for job in self._checkout.matrix_jobs if job is not replayed)
        names = [job.name for job in others if replayed and job.job_id == replayed.job_id]
        failed_jobs = (job for job in failure.jobs if job.conclusion == "failure")
        names += [job.name for job in failed_jobs if job is not failure.job or not failure.is_linux]
        return list(dict.fromkeys(names))
