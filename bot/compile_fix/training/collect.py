"""Fills a store from GitHub: the action's episodes, and tasks from past runs."""

import re

from compile_fix.agent import Session
from compile_fix.deadline import raise_if_cancelled
from compile_fix.episode_runner import create_task
from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.github.checkout import check_out
from compile_fix.github.client import GitHubApiError
from compile_fix.github.events import SkipEvent
from compile_fix.github.history import RunHistory
from compile_fix.github.resources import Artifact, Run
from compile_fix.github.target import Target
from compile_fix.github.triage import iterate_failures
from compile_fix.job import JobReplay
from compile_fix.records import Task
from compile_fix.settings import Settings
from compile_fix.source.git import GitError
from compile_fix.training import replay
from compile_fix.training.mirror import fetch_into_mirror, get_mirror_path, list_commits
from compile_fix.training.replay import TaskNotReproducibleError, replay_task
from compile_fix.training.report import Report, format_count
from compile_fix.training.tasks import TaskRecord, compute_digest, record_task
from compile_fix.trajectory.document import Trajectory
from compile_fix.trajectory.episode import Episode
from compile_fix.trajectory.store import UnreadableTrajectoryError, load_trajectory, parse_trajectory, save_trajectory


class Collector:
    def __init__(self, repository: str, settings: Settings) -> None:
        self._github = RunHistory(repository, settings)
        self._settings, self._url = settings, self._github.client.remote.url
        self._added = {"episodes": 0, "tasks": 0}
        self._report = Report(figures=self._added)
        self._mirror = get_mirror_path(settings.store, self._url)
        self._progress_path = self._mirror / "collected"  # lists the artifacts and runs that were processed

    def collect_episodes(self, *, history: bool = False) -> Report:
        if not self._settings.github_token.get_secret_value():
            raise InvalidInputError("GitHub serves artifacts and logs only with a token; set GITHUB_TOKEN.")
        artifacts = self._github.list_artifacts()
        fetch_into_mirror(self._url, [], self._settings)
        seen = set(self._progress_path.read_text().splitlines()) if self._progress_path.exists() else set()
        for artifact in artifacts:
            if (name := f"artifact {artifact.id}") not in seen:
                self._collect_artifact(name, artifact)
                self._mark_collected(name)
        if history:
            self._collect_history(seen)
        tasks = f" and {format_count(self._added['tasks'], 'task')} from history" if history else ""
        self._report.headline = f"Collected {format_count(self._added['episodes'], 'new episode')}{tasks}."
        return self._report

    def _mark_collected(self, name: str) -> None:
        raise_if_cancelled()  # an interrupted item is not complete
        with self._progress_path.open("a") as file:
            print(name, file=file)

    def _collect_artifact(self, name: str, artifact: Artifact) -> None:
        try:
            if not self._github.is_trusted(artifact):
                self._report.exclude_item(name, "artifact of an untrusted run", "A fork could have uploaded it.")
                return
            documents = self._github.download_documents(artifact)
        except (InvalidInputError, GitHubApiError) as error:
            if isinstance(error, GitHubApiError) and error.code not in (404, 410):
                raise
            self._report.exclude_item(name, "unreadable artifact", error)
            return
        for file, data in documents:
            try:
                self._collect_episode(file, parse_trajectory(data, f"{file} in {name}"))
            except UnreadableTrajectoryError as error:
                self._report.exclude_item(file, "unreadable file", error)

    def _collect_episode(self, file: str, trajectory: Trajectory) -> None:
        path = self._settings.store / re.sub(r"^\.|[^\w.-]", "_", file)
        if path.exists():
            # A job that publishes uploads the episode again, with its pull request. Labels made here stay.
            stored = load_trajectory(path)
            stored.facts.notes = trajectory.facts.notes | stored.facts.notes
            save_trajectory(stored, path)
            return
        if task := trajectory.result.task:
            try:
                fetch_into_mirror(self._url, list_commits(task.source), self._settings)
            except GitError as error:
                self._report.exclude_item(file, "commit that is gone", error)
        save_trajectory(trajectory, path)
        self._added["episodes"] += 1

    def _collect_history(self, seen: set[str]) -> None:
        """A run with an infrastructure error, such as a failed image pull, is skipped now and retried next time."""
        # A run that gave no task may give one with another command or image.
        choices = compute_digest(self._settings.build, self._settings.image, self._settings.sandbox)
        errors = []
        for failed, green in self._github.list_recoveries():
            name = f"run {failed.run.id}"
            episode = Episode(self._settings.store, self._settings.secrets, name=f"history-{failed.run.id}")
            if f"{name} {choices}" in seen or episode.path.exists():
                continue
            try:
                task = self._create_task(failed, green)
            except (InvalidInputError, GitError, TaskNotReproducibleError, SkipEvent) as error:
                self._report.exclude_item(name, "run without a usable repair", error)
            except InfrastructureError as error:
                raise_if_cancelled()
                errors.append(error)
                self._report.exclude_item(name, "run that could not be replayed", error)
                continue
            else:
                episode.trajectory.facts.notes["run"] = failed.run.id
                record_task(episode, task, f"A past break, which {green.head_sha[:7]} repaired.")
                self._added["tasks"] += 1
            self._mark_collected(f"{name} {choices}")
        if errors and not any(self._added.values()):
            raise errors[0]

    def _create_task(self, failed: Target, green: Run) -> Task:
        github, session = self._github, Session.from_settings(self._settings.replace(model="none"))
        failure = next(iterate_failures(github.client, failed.run))
        with check_out(github.client, github.repository, failed, failure) as checkout:
            job, snapshot = JobReplay(session, checkout, failure, hosted=False), checkout.snapshot
            environment = replay.choose_available_environment(job.choose_environment(job.matrix_job), self._settings)
            if not (recipe := job.create_recipe(job.matrix_job, environment)):
                raise SkipEvent(f"No build was found in the job `{failure.job.name}`; name one with --build.")
            task = create_task(snapshot, snapshot.create_tree(), recipe, failure.diagnostics)
            fetch_into_mirror(self._url, [*list_commits(task.source), green.head_sha], self._settings)
            with replay_task(TaskRecord(task), self._settings, snapshot=snapshot) as prepared_task:
                reference = replay.extract_reference(prepared_task, self._mirror, green.head_sha, session)
                return prepared_task.task.replace(reference=reference)
