"""Writes a store as training data, with one episode in memory at a time."""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from compile_fix import log
from compile_fix.deadline import raise_if_cancelled
from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.records import Outcome, Task
from compile_fix.settings import Settings
from compile_fix.training import harbor, signals
from compile_fix.training.chat import list_chat_messages
from compile_fix.training.mirror import get_mirror_path
from compile_fix.training.replay import TaskNotReproducibleError, open_snapshot, replay_task
from compile_fix.training.report import Report, format_count
from compile_fix.training.tasks import Row, TaskRecord, assign_split, compute_digest, compute_task_id, write_parquet
from compile_fix.trajectory.document import Trajectory
from compile_fix.trajectory.redaction import Redactor
from compile_fix.trajectory.store import Store, load_trajectory, replace_atomically

ExportFormat = Literal["tasks", "sft", "groups"]
_OUTCOMES_WITHOUT_BREAK = (Outcome.NOT_REPRODUCED, Outcome.ALREADY_BUILDS, Outcome.BUILT, Outcome.UNBUILT)


@dataclass(slots=True)
class GroupSummary:
    """The values that decide whether a group is exported."""

    size: int = 0
    names: dict[int, str] = field(default_factory=dict)  # of the files, by rollout index
    rewards: list[float | None] = field(default_factory=list)
    prompts: set[str] = field(default_factory=set)

    @property
    def exclusion_reason(self) -> str | None:
        if len(self.names) < self.size:
            return "unfinished group"
        if None in self.rewards:
            return "group with a null reward"
        return "group with differing prompts" if len(self.prompts) > 1 else None


class Export:
    def __init__(self, settings: Settings, output: Path, test_share: float = 0.1, replays: bool = True) -> None:
        self.settings, self.output, self.test_share, self.replays = settings, output, test_share, replays
        self._store = Store(self.settings.store)
        self._groups: defaultdict[str, GroupSummary] = defaultdict(GroupSummary)
        self._report = Report()
        self._splits: Counter[str] = Counter()  # of the rows so far
        self._unverified_count = 0

    def write_rows(self, kind: ExportFormat) -> Report:
        parquet = self.output.suffix == ".parquet"
        if parquet and kind != "tasks":
            raise InvalidInputError(f"Only tasks can be written as Parquet; name a .jsonl file for {kind}.")
        rows = {"tasks": self._list_task_rows, "sft": self._list_sft_rows, "groups": self._list_group_rows}[kind]()
        # Redact again, since this machine may know secrets that the recording one did not.
        lines = map(Redactor(self.settings.secrets).redact_known_secrets, map(json.dumps, rows))
        with replace_atomically(self.output) as partial:
            if parquet:
                write_parquet(map(json.loads, lines), partial)
            else:
                with partial.open("w", encoding="utf-8") as file:
                    file.writelines(f"{line}\n" for line in lines)
        return self._create_report({"tasks": "task", "sft": "conversation", "groups": "group"}[kind])

    def _create_report(self, noun: str) -> Report:
        report = self._report
        usable = [group for group in self._groups.values() if not group.exclusion_reason]
        share = sum(len(set(group.rewards)) == 1 for group in usable) / len(usable) if usable else None
        report.figures = {
            "output": str(self.output),
            "exported": self._splits.total(),
            "splits": self._splits,
            "unverified": self._unverified_count,
            "no_variance_share": share,
        }
        report.headline = f"Wrote {format_count(self._splits.total(), noun)} to {self.output}."
        if set(self._splits) == {"test"}:
            report.headline += " Every repository is in the test split; pass --test-share 0 to train on them."
        if self._unverified_count:
            report.headline += f" Kept unchecked, as this machine could not replay them: {self._unverified_count:,}."
        if share is not None:
            report.headline += f" Groups with no variance: {share:.0%} of {len(usable):,}."
        report.exclude_files(self._store.skipped)
        return report

    def _read_episodes(self) -> Iterator[tuple[str, Trajectory]]:
        """Yield each episode, and add it to its group's summary."""
        for path, trajectory in self._store:
            if rollout := trajectory.facts.rollout:
                group = self._groups[rollout.group]
                group.size = max(group.size, rollout.size)
                if rollout.index in group.names:
                    self._report.excluded_counts["copy of a rollout"] += 1
                    continue
                if signals.is_finished(trajectory):
                    group.names[rollout.index] = path.name
                    group.rewards.append(signals.get_reward(trajectory))
                    if turns := trajectory.model_turns:
                        prompt_turns = trajectory.steps[: turns[0].step_id - 1]
                        group.prompts.add(compute_digest([turn.message for turn in prompt_turns]))
            yield path.name, trajectory

    def _list_sft_rows(self) -> Iterator[Row]:
        for name, trajectory in self._read_episodes():
            task, candidate = trajectory.result.task, trajectory.result.candidate
            if not (task and candidate) or trajectory.reward != 1:
                reason = "null reward" if signals.get_reward(trajectory) is None else "reward below 1"
                self._report.excluded_counts[reason] += 1
            elif candidate.author != "model" or not trajectory.model_turns:
                self._report.excluded_counts["repaired without a model"] += 1
            else:
                tools = trajectory.agent.tool_definitions or []
                yield self._create_base_row(task) | _format_conversation(name, trajectory) | {"tools": tools}

    def _create_base_row(self, task: Task) -> Row:
        """Return the first columns of a row of `task`, and count that row in its split."""
        self._splits[split := assign_split(task.source.repository, self.test_share)] += 1
        return {"task_id": compute_task_id(task), "repository": task.source.repository, "split": split}

    def _list_group_rows(self) -> Iterator[Row]:
        for _, trajectory in self._read_episodes():
            if not trajectory.facts.rollout:
                self._report.excluded_counts["not a rollout"] += 1
        for id, group in self._groups.items():
            raise_if_cancelled()
            if exclusion_reason := group.exclusion_reason:
                self._report.exclude_item(id, exclusion_reason, exclusion_reason)
                continue
            members = [(name, load_trajectory(self._store.path / name)) for _, name in sorted(group.names.items())]
            rewards = [signals.get_reward(trajectory) for _, trajectory in members]
            advantages = zip(members, signals.compute_advantages(rewards) or [], strict=True)
            task = members[0][1].result.task
            assert task, "a finished rollout has a task"
            yield self._create_base_row(task) | {
                "group_id": id,
                "tools": max((trajectory.agent.tool_definitions or [] for _, trajectory in members), key=len),
                "rollouts": [_format_rollout(*member, advantage) for member, advantage in advantages],
            }

    def _list_task_rows(self) -> Iterator[Row]:
        for record in self._list_task_records():
            if self._is_reproducible(record):
                index, split = self._splits.total(), self._create_base_row(record.task)["split"]
                yield record.create_row(index, split, self.output.resolve().parent)

    def write_harbor_tasks(self, python_image: str) -> Report:
        """Replace the directory of each task. Other entries of `output` stay."""
        for record in self._list_task_records():
            if reason := harbor.get_exclusion_reason(record.task):
                self._report.excluded_counts[reason] += 1
            elif self._is_reproducible(record):
                try:
                    with open_snapshot(record, self.settings) as snapshot:
                        task = Redactor(self.settings.secrets).redact_record(record.task)
                        if image := self.settings.image:
                            environment = task.recipe.environment.replace(image=image, tools=())
                            task = task.replace(recipe=task.recipe.replace(environment=environment))
                        shutil.rmtree(directory := self.output / record.id, ignore_errors=True)
                        source, split = snapshot.create_tree().base, self._create_base_row(task)["split"]
                        harbor.write_harbor_task(task, split, source, directory, python_image)
                except TaskNotReproducibleError as error:
                    self._report.exclude_item(record.id, error.REASON, error)
        return self._create_report("task")

    def _list_task_records(self) -> Iterator[TaskRecord]:
        best: dict[str, tuple[bool, str]] = {}  # by task id: whether it has a reference, and the episode's file name
        for name, trajectory in self._read_episodes():
            task = trajectory.labelled_task
            if not task or not task.diagnostics or trajectory.result.outcome in _OUTCOMES_WITHOUT_BREAK:
                self._report.excluded_counts["episode without a reproduced break"] += 1
            elif (id := compute_task_id(task)) not in best or (task.reference and not best[id][0]):
                best[id] = (bool(task.reference), name)
        for _, name in best.values():
            raise_if_cancelled()
            task = load_trajectory(self._store.path / name).labelled_task
            assert task
            yield TaskRecord.create_portable(task, get_mirror_path(self._store.path, task.source.repository))

    def _is_reproducible(self, record: TaskRecord) -> bool:
        """An infrastructure error does not exclude the task."""
        if not self.replays:
            return True
        try:
            with replay_task(record, self.settings):
                return True
        except TaskNotReproducibleError as error:
            self._report.exclude_item(record.id, error.REASON, f"{record.task.source.repository}: {error}")
            return False
        except InfrastructureError as error:
            raise_if_cancelled()
            log.warning("cannot replay a task", task=record.id, reason=str(error))
            self._unverified_count += 1
            return True


def _format_conversation(name: str, trajectory: Trajectory) -> Row:
    sampled = [turn.metrics and turn.metrics.completion_token_ids for turn in trajectory.model_turns]
    return {
        "trajectory": name,
        "model": trajectory.agent.model_name or "",
        "off_policy": not (sampled and all(sampled)),  # without the sampled ids, a trainer can only imitate
        "messages": list(list_chat_messages(trajectory)),
    }


def _format_rollout(name: str, trajectory: Trajectory, advantage: float) -> Row:
    return _format_conversation(name, trajectory) | {
        "reward": signals.get_reward(trajectory),
        "exit_cause": trajectory.result.exit_cause,
        "route": signals.get_route(trajectory),
        "advantage": advantage,
        "weights": signals.compute_weights(trajectory, advantage),
        "tokens": signals.count_turn_tokens(trajectory),
    }
