"""`compile-fix episode`: requests one rollout from the task's server, and starts that server if none is running."""

import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any

from compile_fix import __version__
from compile_fix.deadline import raise_if_cancelled
from compile_fix.errors import CompileFixError, InfrastructureError
from compile_fix.records import ExitCause
from compile_fix.settings import Settings
from compile_fix.training.machine_locks import POLL_INTERVAL_SECONDS, MachineSemaphore, create_runtime_directory
from compile_fix.training.tasks import TaskRecord, compute_digest

MAX_CONNECTION_ATTEMPTS = 5


@dataclass(frozen=True)
class EpisodeRequest:
    record: TaskRecord
    settings: Settings
    compile_limit: int
    policy_key: str = field(default="", repr=False)

    @property
    def server_name(self) -> str:
        """A digest of everything that the prepared sandbox depends on."""
        settings, task = self.settings, self.record.task.model_dump_json()
        options = settings.image, settings.sandbox, settings.timeout, self.compile_limit
        return compute_digest(task, self.record.mirror, options, sys.executable, __version__)


def request_episode(request: EpisodeRequest) -> dict[str, Any]:
    """Return the rollout's report. A server that is shutting down closes the connection without accepting it."""
    path = create_runtime_directory() / f"{request.server_name}.socket"
    for _ in range(MAX_CONNECTION_ATTEMPTS):
        with _connect_to_server(path) as connection, suppress(EOFError, ConnectionError):
            connection.send(request)
            connection.recv()  # the server's acknowledgement
            return _receive_report(connection)
    raise InfrastructureError("The episode server does not start; reinstall compile-fix.", ExitCause.SANDBOX_FAULT)


def _connect_to_server(path: Path) -> Connection[Any, Any]:
    with MachineSemaphore("episode-server", 1):
        with suppress(FileNotFoundError, ConnectionError):
            return Client(str(path))
        path.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            listener.listen(socket.SOMAXCONN)
            connection = Client(str(path))
            # It inherits no output stream, because the caller of this process waits for those to close.
            subprocess.Popen(
                [sys.executable, "-P", "-m", "compile_fix.training.episode_server"],
                stdin=listener.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        return connection


def _receive_report(connection: Connection[Any, Any]) -> dict[str, Any]:
    while not connection.poll(POLL_INTERVAL_SECONDS):
        raise_if_cancelled()
    try:
        response: dict[str, Any] | CompileFixError = connection.recv()
    except EOFError, ConnectionError:
        raise InfrastructureError("The episode server was killed.", ExitCause.SANDBOX_FAULT) from None
    if isinstance(response, CompileFixError):
        raise response
    return response
