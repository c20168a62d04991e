"""The interface between the Actions runner and a container action: variables, files and workflow commands."""

import json
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from compile_fix import log
from compile_fix.errors import InvalidInputError
from compile_fix.github.events import Event
from compile_fix.trajectory.redaction import Redactor

_SECRET_NAME_SUFFIXES = ("TOKEN", "API_KEY", "API-KEY", "ACCESS_KEY", "SECRET", "TOKEN_BEDROCK")


class ActionsRunner:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._workspace = Path(env.get("GITHUB_WORKSPACE", "")).absolute()
        self.redactor = Redactor(value.strip() for name, value in env.items() if name.endswith(_SECRET_NAME_SUFFIXES))
        self.run_id = env.get("GITHUB_RUN_ID", "")
        self.is_rerun = env.get("GITHUB_RUN_ATTEMPT", "1") != "1"
        self.event_name = env.get("GITHUB_EVENT_NAME", "")
        self.is_hosted = env.get("RUNNER_ENVIRONMENT") == "github-hosted"

    @property
    def repository(self) -> str:
        return self._get_required_variable("GITHUB_REPOSITORY")

    def read_event(self) -> Event:
        path = self._get_required_variable("GITHUB_EVENT_PATH")
        try:
            return Event.model_validate_json(Path(path).read_bytes())
        except OSError, ValidationError:
            raise InvalidInputError(f"{path} is not the payload of a supported event.") from None

    @contextmanager
    def configure_logging(self) -> Iterator[None]:
        """Log to stderr with workflow commands disabled, since the runner executes those in any output."""
        log.set_handler(self._print_event)
        token = secrets.token_hex(16)
        print(f"::stop-commands::{token}", file=sys.stderr, flush=True)
        try:
            yield
        finally:
            print(f"::{token}::", file=sys.stderr, flush=True)

    def write_annotation(self, level: str, message: str) -> None:
        text = self._sanitize_line(message).replace("%", "%25")
        print(f"::{level} title=compile-fix::{text}", file=sys.stderr, flush=True)

    def write_summary(self, markdown: str) -> None:
        self._append_to_file("GITHUB_STEP_SUMMARY", markdown + "\n")

    def write_outputs(self, **values: str) -> None:
        """Write each value as one line, so that none can define another output. A name's `_` becomes `-`."""
        lines = (f"{name.replace('_', '-')}={self._sanitize_line(value)}\n" for name, value in values.items())
        self._append_to_file("GITHUB_OUTPUT", "".join(lines))

    def get_host_path(self, path: Path) -> str:
        """Return `path` relative to the workspace, which has a different absolute path in later steps."""
        return str(path.relative_to(self._workspace) if self._workspace in path.parents else path)

    def restore_ownership(self, store: Path) -> None:
        """Give `store` to the workspace's owner. The action runs as root, and root's files would break later steps."""
        with suppress(OSError):
            owner = self._workspace.stat()
            for path in (*store.rglob("*"), store, *store.parents):
                if self._workspace in path.parents:
                    os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)

    def _print_event(self, event: str, details: Mapping[str, object]) -> None:
        values = (f"{key}={json.dumps(value, default=str)}" for key, value in details.items())
        print(self._sanitize_line(" ".join(["compile-fix:", event, *values])), file=sys.stderr, flush=True)

    def _sanitize_line(self, text: str) -> str:
        return " ".join(self.redactor.redact_data(text).splitlines()).replace("##[", "## [")

    def _append_to_file(self, variable: str, text: str) -> None:
        if path := self._env.get(variable):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(self.redactor.redact_data(text))

    def _get_required_variable(self, variable: str) -> str:
        if not (value := self._env.get(variable)):
            raise InvalidInputError(f"{variable} is not set; `compile-fix action` runs as a step of a GitHub workflow.")
        return value
