"""Expected failures. Each message states the cause and the next step for the user."""

from compile_fix.records import ExitCause


class CompileFixError(Exception):
    exit_status = 3

    def __init__(self, message: str, exit_cause: ExitCause | None = None) -> None:
        super().__init__(message)
        self.exit_cause = exit_cause


class InvalidInputError(CompileFixError):
    """An argument is invalid, or an input exceeds a limit."""

    exit_status = 2


class InfrastructureError(CompileFixError):
    """Docker, a model provider or GitHub failed, or the run timed out or was cancelled."""


class AgentStoppedError(CompileFixError):
    """An agent exhausted its budget, refused the task or stopped making progress."""

    exit_status = 1
