"""Adds step scores, pull request outcomes, references and verdicts to stored episodes."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from compile_fix.agent import Session
from compile_fix.deadline import raise_if_cancelled
from compile_fix.errors import CompileFixError
from compile_fix.github.history import RunHistory
from compile_fix.settings import Settings
from compile_fix.training import signals
from compile_fix.training.mirror import fetch_into_mirror, get_mirror_path, list_commits
from compile_fix.training.replay import PreparedTask, TaskNotReproducibleError, extract_reference, replay_task
from compile_fix.training.report import Report, format_count
from compile_fix.training.scores import renew_session, score_steps
from compile_fix.training.task_source import restore_masked_lines
from compile_fix.training.tasks import TaskRecord, compute_task_id
from compile_fix.trajectory.document import Label, Trajectory, get_timestamp
from compile_fix.trajectory.episode import Episode
from compile_fix.trajectory.store import Store, load_trajectory


def label_store(settings: Settings) -> Report:
    store = Store(settings.store)
    by_task = defaultdict(list)
    for path, trajectory in store:
        if task := trajectory.result.task:
            by_task[compute_task_id(task)].append(path)

    counts = {"scored": 0, "pull_requests": 0, "references": 0, "judged": 0}
    session, report = Session.from_settings(settings), Report(figures=counts)
    for id, paths in by_task.items():
        raise_if_cancelled()
        try:
            with ExitStack() as resources:
                TaskLabeller(session, report, paths, resources).add_labels()
        except CompileFixError as failure:
            raise_if_cancelled()
            report.exclude_item(id, "task that could not be labelled in full", failure)
    report.headline = (
        f"Scored the steps of {format_count(counts['scored'], 'episode')}, "
        f"saw {format_count(counts['pull_requests'], 'pull request')} end, "
        f"found {format_count(counts['references'], 'reference')}, "
        f"and gave {format_count(counts['judged'], 'new verdict')}."
    )
    report.exclude_files(store.skipped)
    return report


class TaskLabeller:
    """Labels the episodes of one task. Existing labels are skipped, so that it can run on a schedule."""

    def __init__(self, session: Session, report: Report, paths: list[Path], resources: ExitStack) -> None:
        """`session` provides the settings and the judge. Its own episode is never saved."""
        self.session, self.settings, self.report, self.resources = session, session.settings, report, resources
        secrets = session.settings.secrets
        self.episodes = [Episode(path.parent, secrets, name=path.stem, earlier=load_trajectory(path)) for path in paths]
        self.task = next(task for episode in self.episodes if (task := episode.trajectory.result.task))

    @cached_property
    def prepared_task(self) -> PreparedTask:
        mirror = get_mirror_path(self.settings.store, self.task.source.repository)
        return self.resources.enter_context(replay_task(TaskRecord.create_portable(self.task, mirror), self.settings))

    @property
    def reference(self) -> bytes | None:
        tasks = (episode.trajectory.labelled_task for episode in self.episodes)
        return next((task.reference for task in tasks if task and task.reference), None)

    def add_labels(self) -> None:
        for episode in self.episodes:
            self.report.figures["scored"] += score_steps(renew_session(self.session, episode))
        if github := RunHistory.from_url(self.task.source.repository, self.settings):
            for episode in self.episodes:
                self._label_pull_request(github, episode)
            has_green_commit = any(episode.trajectory.label.fixed_by for episode in self.episodes)
            if self.task.diagnostics and not has_green_commit and not self.reference:
                self._find_reference(github)
        for episode in self.episodes:
            self._judge_episode(episode, self.reference)

    def _label_pull_request(self, github: RunHistory, episode: Episode) -> None:
        url = episode.trajectory.facts.notes.get("pull_request")
        if url and episode.trajectory.label.merged is None and (merged := github.was_merged(url)) is not None:
            _add_label(episode, episode.trajectory.label.replace(merged=merged))
            self.report.figures["pull_requests"] += 1

    def _find_reference(self, github: RunHistory) -> None:
        source = self.task.source
        run_ids = (episode.trajectory.facts.notes.get("run") for episode in self.episodes)
        green = github.find_next_green_run(source.commit, next(filter(None, run_ids), None))
        if not green or source.uncommitted:
            return
        mirror = fetch_into_mirror(source.repository, [*list_commits(source), green.head_sha], self.settings)
        prepared = self.prepared_task
        try:
            reference = extract_reference(prepared, mirror, green.head_sha, renew_session(self.session))
            self.report.figures["references"] += 1
        except TaskNotReproducibleError as error:
            reference = None
            self.report.exclude_item(compute_task_id(self.task), "green commit without a usable repair", error)
        for episode in self.episodes:
            label = episode.trajectory.label.replace(fixed_by=green.head_sha, reference=reference, verdict=None)
            _add_label(episode, label)

    def _judge_episode(self, episode: Episode, reference: bytes | None) -> None:
        candidate = episode.trajectory.result.candidate
        if not candidate or not self._needs_verdict(episode.trajectory, reference):
            return
        prepared = self.prepared_task
        directory = prepared.workspace.tree.base.directory
        candidate = candidate.replace(patch=restore_masked_lines(candidate.patch, directory))
        task = prepared.task.replace(reference=reference and restore_masked_lines(reference, directory))
        verdict = replace(prepared, task=task).judge_candidate(candidate, renew_session(self.session, episode))
        if not verdict.compiles:
            self.report.exclude_item(episode.path.name, "patch that no longer builds", "The rebuild failed here.")
            return
        _add_label(episode, episode.trajectory.label.replace(reference=reference, verdict=verdict))
        self.report.figures["judged"] += 1

    def _needs_verdict(self, trajectory: Trajectory, reference: bytes | None) -> bool:
        """Return whether the patch has a new reference, or a null reward that matters and a judge to decide it."""
        result, label = trajectory.result, trajectory.label
        if not (result.task and result.verdict and signals.patch_builds(trajectory)):
            return False
        verdict = label.verdict or result.verdict
        judged_reference = label.reference if label.verdict else result.task.reference
        reviewable = self.session.judge_model and verdict.reward is None and (reference or trajectory.facts.rollout)
        return judged_reference != reference or bool(reviewable)


def _add_label(episode: Episode, label: Label) -> None:
    with episode.edit_trajectory() as trajectory:
        trajectory.facts.labels.append(episode.redactor.redact_record(label.replace(at=get_timestamp())))
