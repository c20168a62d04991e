"""Runs rollouts and task synthesis on Ray. Only the driver writes the store."""

import logging
import os
import re
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from compile_fix import log
from compile_fix.deadline import cancellation_event
from compile_fix.errors import CompileFixError, InfrastructureError, InvalidInputError
from compile_fix.records import ExitCause
from compile_fix.settings import Settings
from compile_fix.training.commit_tasks import Commit, CommitTasks, synthesize_commit
from compile_fix.training.rollouts import GroupExecutor, count_concurrent_groups
from compile_fix.training.runner import Group, RolloutLimits, RolloutRunner
from compile_fix.training.synthesis import CommitExecutor
from compile_fix.trajectory.document import Trajectory
from compile_fix.trajectory.store import save_trajectory

MAX_LOST_WORKERS = 3  # after this many, the work itself is the likely cause
CLEAN_UP_SECONDS = 30


@contextmanager
def create_ray_executor(address: str, size: int, settings: Settings, limits: RolloutLimits) -> Iterator[GroupExecutor]:
    """A group stays on one node, where it is set up once. It reserves a CPU for each compilation that it may run."""
    with _connect_to_ray(address) as ray:
        largest_node = max(int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"])
        group_limits = RolloutLimits(
            inference=limits.inference // count_concurrent_groups(limits, size),
            io=limits.io,
            compile=max(min(limits.compile, size, largest_node), 1),
        )
        # Ray's own retry would repeat the rollouts that have ended.
        decorator = ray.remote(num_cpus=group_limits.compile, max_retries=0, max_calls=1, scheduling_strategy="SPREAD")
        remote_function = decorator(_run_on_worker)

        def execute_group(group: Group) -> Iterator[Trajectory]:
            for _ in range(MAX_LOST_WORKERS):
                try:
                    stream = remote_function.remote(_run_group, group, settings, group_limits)
                    for trajectory in _receive_items(ray, stream):
                        save_trajectory(trajectory, settings.store / f"{trajectory.trajectory_id}.json")
                        pending = tuple(item for item in group.pending if item != trajectory.facts.rollout)
                        group = replace(group, pending=pending)
                        yield trajectory
                    return
                except ray.exceptions.RayTaskError:
                    raise
                except ray.exceptions.RayError as error:
                    log.warning("lost a worker", error=type(error).__name__, rollouts_left=len(group.pending))
                if not group.pending:
                    return
            message = f"Ray lost {MAX_LOST_WORKERS} workers on one task; check the nodes' memory, then run this again."
            raise InfrastructureError(message, ExitCause.SANDBOX_FAULT)

        yield execute_group


@contextmanager
def create_ray_commit_executor(address: str) -> Iterator[tuple[int, CommitExecutor]]:
    """Yield the cluster's CPU count, and a function that synthesizes one commit's tasks on a worker."""
    with _connect_to_ray(address) as ray:
        remote_function = ray.remote(num_cpus=1, max_retries=MAX_LOST_WORKERS)(_run_on_worker)

        def execute_commit(commit: Commit, settings: Settings) -> CommitTasks:
            stream = remote_function.remote(lambda: [synthesize_commit(commit, settings)])
            return next(_receive_items(ray, stream), CommitTasks())  # no item arrives after a cancellation

        yield int(ray.cluster_resources()["CPU"]), execute_commit


@contextmanager
def _connect_to_ray(address: str) -> Iterator[Any]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise InvalidInputError("--ray needs Ray; install compile-fix[ray] here and on every node.") from None
    match = re.fullmatch(r"auto|\[?(?P<host>[^/]+?)]?:(?P<port>\d+)", address)
    if not match or int(match["port"] or 0) > 65535:
        raise InvalidInputError("--ray takes `auto` or the head node's HOST:PORT, and runs on a node of the cluster.")
    with redirect_stdout(sys.stderr):  # Ray announces a worker's death on standard output
        try:
            if match["host"]:  # Ray would try for minutes
                socket.create_connection((match["host"], int(match["port"])), timeout=10).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except OSError as error:
            raise InfrastructureError(f"No Ray cluster answers at {address}; run `ray start --head`.") from error
        try:
            yield ray
        finally:
            ray.shutdown()


def _run_group(group: Group, settings: Settings, limits: RolloutLimits) -> Iterator[Trajectory]:
    with TemporaryDirectory(prefix="compile-fix-") as store:
        yield from RolloutRunner(settings.replace(store=Path(store)), limits).run_group(group)


def _run_on_worker(function: Callable[..., Iterable[object]], *arguments: object) -> Iterator[object]:
    try:
        yield from function(*arguments)
    except CompileFixError as error:
        yield error  # if raised, it would reach the user inside Ray's traceback


def _receive_items(ray: Any, stream: Any) -> Iterator[Any]:
    while True:
        while not ray.wait([stream], timeout=0.2)[0]:
            if cancellation_event.is_set():
                ray.cancel(stream)
                ray.wait([stream.completed()], timeout=CLEAN_UP_SECONDS)  # the worker removes its sandboxes
                return
        if (reference := next(stream, None)) is None:
            return
        if isinstance(item := ray.get(reference), CompileFixError):
            raise item
        yield item
