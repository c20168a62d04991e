"""Runs a group: independent rollouts of one task from one prompt."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from threading import Semaphore, Thread
from typing import Any

from compile_fix import log, pipeline
from compile_fix.agent import Session
from compile_fix.deadline import Deadline, cancellation_event
from compile_fix.errors import InfrastructureError
from compile_fix.models import Budget, Model, create_models
from compile_fix.records import ExitCause, Message, Outcome, Reply, ToolSpec
from compile_fix.settings import Settings
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.training.machine_locks import MachineSemaphore
from compile_fix.training.replay import PreparedTask, replay_task
from compile_fix.training.scores import renew_session, score_steps
from compile_fix.training.tasks import TaskRecord
from compile_fix.trajectory.document import Rollout, Trajectory
from compile_fix.trajectory.episode import Episode
from compile_fix.workspace import ConcurrencyLimits


@dataclass(frozen=True)
class RolloutLimits:
    """The maximum numbers of concurrent model calls, sandbox operations and builds."""

    inference: int = 16
    io: int = 8
    compile: int = os.process_cpu_count() or 1
    is_machine_wide: bool = False  # `compile` counts the builds of all processes that set this


@dataclass(frozen=True)
class Group:
    record: TaskRecord
    pending: tuple[Rollout, ...]


def get_rollout_name(rollout: Rollout) -> str:
    """The name is deterministic, so that a rollout which is run again replaces its first file."""
    return f"rollout-{rollout.group}-{rollout.index:03}"


@dataclass
class ConcurrencyLimitedModel:
    """A model with a limit on concurrent calls."""

    model: Model
    semaphore: Semaphore
    is_cancelled: Callable[[], bool] = lambda: False
    seconds: float = 0  # of the deadline, spent in calls

    @property
    def name(self) -> str:
        return self.model.name

    def generate_reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        schema: dict[str, Any] | None = None,
        deadline: Deadline,
    ) -> Reply:
        if self.is_cancelled():
            raise InfrastructureError("The run was cancelled.", ExitCause.CANCELLED)
        with deadline.pause_while_acquiring(self.semaphore):
            remaining_seconds = deadline.get_remaining_seconds()
            try:
                return self.model.generate_reply(messages, tools, schema=schema, deadline=deadline)
            finally:
                self.seconds += remaining_seconds
                with suppress(InfrastructureError):  # none remain
                    self.seconds -= deadline.get_remaining_seconds()


@contextmanager
def create_thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Only the main thread receives SIGINT, so it sets the cancellation event before waiting for the pool."""
    pool = ThreadPoolExecutor(max(count, 1))
    try:
        yield pool
    except KeyboardInterrupt, SystemExit:
        cancellation_event.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


class RolloutRunner:
    """Runs rollouts in this process, within one set of limits."""

    def __init__(self, settings: Settings, limits: RolloutLimits, *, scores_steps: bool = False) -> None:
        self.settings, self._scores_steps = settings, scores_steps
        self.policy, judge = create_models(settings, training=True)
        builds = MachineSemaphore("compile", limits.compile) if limits.is_machine_wide else Semaphore(limits.compile)
        self.concurrency_limits = ConcurrencyLimits(io=Semaphore(limits.io), compile=builds)
        self._inference = Semaphore(limits.inference)
        self.judge = judge and ConcurrencyLimitedModel(judge, Semaphore(limits.inference))

    def run_group(
        self, group: Group, snapshot: Snapshot | None = None, policies: Sequence[Model] = ()
    ) -> Iterator[Trajectory]:
        """Prepare the task once, and yield its rollouts as they end. Without a configured policy, pass one for each."""
        if self.policy:
            Thread(target=self.policy.preload_client, daemon=True).start()
            policies = [self.policy] * len(group.pending)
        with (
            replay_task(group.record, self.settings, self.concurrency_limits, snapshot) as prepared_task,
            create_thread_pool(len(policies)) as pool,
        ):
            members = zip(group.pending, policies, strict=True)
            running = {pool.submit(self.run_rollout, prepared_task, *member) for member in members}
            while running:
                ended, running = wait(running, timeout=0.1)  # Ray's cancellation cannot interrupt an endless wait
                yield from (future.result() for future in ended)

    def run_rollout(
        self,
        prepared_task: PreparedTask,
        rollout: Rollout,
        policy: Model,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> Trajectory:
        settings = self.settings
        episode = Episode(settings.store, settings.secrets, name=get_rollout_name(rollout))
        episode.trajectory.facts.rollout = rollout
        deadline = Deadline(settings.timeout)
        policy = ConcurrencyLimitedModel(policy, self._inference, is_cancelled)
        judge = self.judge and replace(self.judge, seconds=0)
        session = Session(settings, deadline, Budget(settings), episode, policy, judge)
        with prepared_task.fork_workspace(deadline) as workspace:
            result = pipeline.run_episode(session, prepared_task.task, workspace, prepared_task.baseline)
        model_seconds = policy.seconds + (judge.seconds if judge else 0)
        if exit_cause := _attribute_fault(episode.trajectory, prepared_task, model_seconds, settings.timeout):
            episode.record_result(result := result.replace(outcome=Outcome.UNFIXED, exit_cause=exit_cause, reward=0.0))
        log.info("rollout ended", name=episode.path.stem, exit_cause=result.exit_cause, reward=result.reward)
        if self._scores_steps:
            score_steps(renew_session(session))
        return episode.trajectory


def _attribute_fault(
    trajectory: Trajectory, prepared_task: PreparedTask, model_seconds: float, timeout: float
) -> ExitCause | None:
    """Return the exit cause that replaces a masked one if the policy caused it. A mask would let it evade a penalty."""
    tool_names = {call.function_name for turn in trajectory.model_turns for call in turn.tool_calls or ()}
    match trajectory.result.exit_cause:
        case ExitCause.SYSTEM_TIMEOUT if tool_names and model_seconds < timeout / 2:
            exit_cause = ExitCause.TIME_BUDGET
        case ExitCause.SANDBOX_FAULT if tool_names - {"read", "grep", "symbol"}:  # these do not use the sandbox
            exit_cause = ExitCause.SANDBOX_DAMAGED
        case _:
            return None
    try:  # a new sandbox that works shows that the engine and the machine do
        with prepared_task.workspace.fork(deadline=Deadline(timeout), offline=True) as workspace:
            return exit_cause if workspace.run_script("true").ok else None
    except InfrastructureError:
        return None
