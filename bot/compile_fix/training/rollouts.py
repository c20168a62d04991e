"""Fills a store with groups of rollouts, and resumes where an earlier run stopped."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from compile_fix.deadline import raise_if_cancelled
from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.records import ExitCause
from compile_fix.settings import Settings
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.training import signals
from compile_fix.training.replay import TaskNotReproducibleError
from compile_fix.training.report import Report, format_count, format_counts, format_reward
from compile_fix.training.runner import Group, RolloutLimits, RolloutRunner, create_thread_pool, get_rollout_name
from compile_fix.training.tasks import TaskRecord, compute_digest
from compile_fix.trajectory.document import Rollout, Trajectory
from compile_fix.trajectory.store import UnreadableTrajectoryError, load_trajectory

GroupExecutor = Callable[[Group], Iterator[Trajectory]]


def run_rollouts(
    records: Iterable[TaskRecord],
    size: int,
    settings: Settings,
    limits: RolloutLimits,
    snapshot: Snapshot | None = None,
    execute: GroupExecutor | None = None,
) -> Report:
    """Run the rollouts that the store lacks of each task's group, in this process unless `execute` is given."""
    runner = RolloutRunner(settings, limits)
    if not runner.policy:
        raise InvalidInputError("Rollouts need a model; pass --model or --base-url, or set an API key.")
    records_by_group = {compute_digest(record.id, runner.policy.name): record for record in records}
    groups = [Group(record, tuple(_list_pending(id, size, settings.store))) for id, record in records_by_group.items()]
    report = Report()
    results: list[tuple[float | None, ExitCause | None]] = []  # the reward and the exit cause
    errors: list[InfrastructureError] = []

    def run_group(group: Group) -> None:
        raise_if_cancelled()
        try:
            ended = list(execute(group) if execute else runner.run_group(group, snapshot))
        except TaskNotReproducibleError as error:
            report.exclude_item(group.record.id, error.REASON, error)
        except InfrastructureError as error:
            raise_if_cancelled()
            errors.append(error)
            report.exclude_item(group.record.id, "task that could not be run", error)
        else:
            results.extend((signals.get_reward(item), item.result.exit_cause) for item in ended)
            causes = {None if item.model_turns else item.result.exit_cause for item in ended}
            if causes == {ExitCause.PROVIDER_FAULT}:  # before any turn, so every task would fail
                raise InfrastructureError(ended[0].result.message, ExitCause.PROVIDER_FAULT)

    with create_thread_pool(count_concurrent_groups(limits, size)) as pool:
        list(pool.map(run_group, [group for group in groups if group.pending]))
    raise_if_cancelled()
    if errors and not results:
        raise errors[0]
    stored_count = sum(size - len(group.pending) for group in groups)
    rewards, causes = Counter(format_reward(reward) for reward, _ in results), Counter(cause for _, cause in results)
    report.figures = {"rollouts": len(results), "done_before": stored_count, "rewards": rewards, "exit_causes": causes}
    report.headline = f"Ran {format_count(len(results), 'rollout')}"
    report.headline += f"; {stored_count:,} were in the store already." if stored_count else "."
    if rewards:
        report.headline += f" Rewards: {format_counts(rewards)}."
    if "null" in rewards:
        report.headline += " A null reward needs a review: run `compile-fix label` with --judge-model."
    return report


def _list_pending(group_id: str, size: int, store: Path) -> Iterator[Rollout]:
    """A rollout that failed before the model's first turn is run again."""
    for rollout in (Rollout(group=group_id, index=index, size=size) for index in range(size)):
        with suppress(UnreadableTrajectoryError):
            trajectory = load_trajectory(store / f"{get_rollout_name(rollout)}.json")
            if signals.is_finished(trajectory) and trajectory.model_turns:
                continue
        yield rollout


def count_concurrent_groups(limits: RolloutLimits, size: int) -> int:
    return max(limits.inference // size, 1)
