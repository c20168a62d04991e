"""Prepares one task once, runs the rollouts that `episode` processes request, and exits with the last of them.

Standard input is the listening socket, in a directory that only this user can access.
"""

import socket
import traceback
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Lock, Thread
from typing import Any

from compile_fix.errors import CompileFixError, InfrastructureError, InvalidInputError
from compile_fix.training import signals
from compile_fix.training.chat import format_turns
from compile_fix.training.episode_client import EpisodeRequest
from compile_fix.training.machine_locks import POLL_INTERVAL_SECONDS
from compile_fix.training.replay import PreparedTask, replay_task
from compile_fix.training.runner import RolloutLimits, RolloutRunner
from compile_fix.trajectory.document import Rollout


class EpisodeServer:
    def __init__(self) -> None:
        self._resources = ExitStack()
        self._prepared_task: PreparedTask | None = None
        self._preparation_lock = Lock()

    def serve_clients(self, listener: socket.socket) -> None:
        """The first client has connected before this process starts."""
        clients: dict[Future[object], Connection[Any, Any]] = {}
        pool = ThreadPoolExecutor(socket.SOMAXCONN)
        while True:
            if wait([listener], POLL_INTERVAL_SECONDS):
                connection: Connection[Any, Any] = Connection(listener.accept()[0].detach())
                clients[pool.submit(self._handle_request, connection)] = connection
            finished = [future for future in clients if future.done()]
            if len(finished) == len(clients):  # the last client returns only once the sandboxes are removed
                Path(listener.getsockname()).unlink(missing_ok=True)
                with suppress(CompileFixError):
                    self._resources.close()
            for future in finished:
                with suppress(OSError), clients.pop(future) as connection:
                    connection.send(future.result())
            if not clients:
                return

    def _handle_request(self, connection: Connection[Any, Any]) -> object:
        try:
            request = connection.recv()
            connection.send(None)
            return self._run_episode(request, connection)
        except CompileFixError as error:
            error_type = InvalidInputError if isinstance(error, InvalidInputError) else InfrastructureError
            return error_type(str(error), error.exit_cause)  # a subclass may not survive pickling
        except Exception:
            return InfrastructureError(f"The episode server failed: {traceback.format_exc()}")

    def _run_episode(self, request: EpisodeRequest, connection: Connection[Any, Any]) -> dict[str, Any]:
        limits = RolloutLimits(compile=request.compile_limit, is_machine_wide=True)
        runner = RolloutRunner(request.settings, limits, scores_steps=True)
        if not (policy := runner.policy):
            raise InvalidInputError("An episode needs a policy; pass --base-url.")
        policy.key = request.policy_key or policy.key
        Thread(target=policy.preload_client, daemon=True).start()
        with self._preparation_lock:
            if not self._prepared_task:
                replay = replay_task(request.record, request.settings, runner.concurrency_limits)
                self._prepared_task = self._resources.enter_context(replay)
        rollout = Rollout(group=uuid.uuid4().hex[:16], index=0, size=1)
        # The connection becomes readable when the client closes it.
        trajectory = runner.run_rollout(self._prepared_task, rollout, policy, is_cancelled=connection.poll)
        return {
            "message": trajectory.result.message,
            "task_id": request.record.id,
            "reward": signals.get_reward(trajectory),
            "route": signals.get_route(trajectory),
            "exit_cause": trajectory.result.exit_cause,
            "tools": trajectory.agent.tool_definitions or [],
            "turns": format_turns(trajectory),
            "trajectory": f"{request.settings.store}/{trajectory.trajectory_id}.json",
        }


if __name__ == "__main__":
    EpisodeServer().serve_clients(socket.socket(fileno=0))
