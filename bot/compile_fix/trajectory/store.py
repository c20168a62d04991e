"""A directory with one file for each episode."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from compile_fix import log
from compile_fix.deadline import raise_if_cancelled
from compile_fix.errors import InvalidInputError
from compile_fix.trajectory.document import VERSION, Trajectory, Turn

MAX_EPISODE_BYTES = 256 * 2**20
# Version 1 reported each distinct error on a line that starts with its location, before any source excerpt.
_VERSION_1_ERROR_LINE = re.compile(r"(?m)^[^\s|:]+(?::\d+)?: ")


class UnreadableTrajectoryError(InvalidInputError):
    """The file is truncated, or is not a trajectory."""


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success, so that no reader sees a partial file."""
    target = Path(os.path.realpath(path))  # a link stays a link
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
            yield path
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(target)
    except OSError as error:
        raise InvalidInputError(f"Cannot write {path} ({error.strerror}); choose another path.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def save_trajectory(trajectory: Trajectory, path: Path) -> None:
    stored = trajectory.replace(  # Harbor's validator requires a step in every conversation.
        steps=trajectory.steps or [Turn(source="system", message="The solver took no step.")],
        subagent_trajectories=[other for other in trajectory.subagent_trajectories if other.steps],
        final_metrics=trajectory.totals,
    )
    write_private_file(path, stored.model_dump_json())


def write_private_file(path: Path, text: str) -> None:
    """Write `text` atomically. Only the owner can read `path`, or its directory if that is new."""
    with suppress(OSError):  # `replace_atomically` reports the error
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with replace_atomically(path) as partial:
        partial.touch(0o600)
        partial.write_text(text, encoding="utf-8")


def load_trajectory(path: Path) -> Trajectory:
    try:
        if path.stat().st_size > MAX_EPISODE_BYTES:
            raise UnreadableTrajectoryError(f"{path} exceeds the limit of {MAX_EPISODE_BYTES // 2**20} MB.")
        return parse_trajectory(path.read_bytes(), str(path))
    except OSError as error:
        raise UnreadableTrajectoryError(f"{path} cannot be read ({error.strerror}).") from error


def parse_trajectory(data: bytes, name: str) -> Trajectory:
    try:
        trajectory = Trajectory.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"), extra="ignore")
    except ValidationError as error:
        with suppress(LookupError, RecursionError, TypeError, ValueError):
            check_version(json.loads(data)["extra"]["compile_fix"]["version"], name)
        truncated = error.errors()[0]["type"] == "json_invalid"
        problem = "is truncated, or is not JSON" if truncated else "is not an episode of compile-fix"
        raise UnreadableTrajectoryError(f"{name} {problem}.") from error
    check_version(trajectory.facts.version, name)
    for turn in trajectory.steps if trajectory.facts.version == 1 else ():
        _migrate_turn(turn)
    return trajectory


def _migrate_turn(turn: Turn) -> None:
    """Add failed tool calls and error counts, which version 1 has only as text. No stored value is changed."""
    turn.facts.failed_calls = [item.source_call_id or "" for item in turn.outputs if item.content.startswith("error: ")]
    if turn.source == "user" and (errors := _VERSION_1_ERROR_LINE.findall(turn.message.partition("\n== ")[0])):
        turn.facts.diagnostic_count = len(errors)


def check_version(version: int, name: str) -> None:
    if version > VERSION:
        raise InvalidInputError(f"{name} has format version {version}, newer than {VERSION}; upgrade compile-fix.")


class Store:
    """Iterates over the trajectories of a directory. Skips and reports other files, and refuses a newer format."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise InvalidInputError(f"There is no store at {path}; name a directory of episodes with --store.")
        self.path = path
        self.skipped: dict[str, str] = {}  # the reason, by file name

    def __iter__(self) -> Iterator[tuple[Path, Trajectory]]:
        with os.scandir(self.path) as entries:
            names = sorted(entry.name for entry in entries if entry.is_file() and not entry.name.startswith("."))
        for name in names:
            raise_if_cancelled()
            try:
                if not name.endswith(".json"):
                    raise UnreadableTrajectoryError(f"{self.path / name} is not an episode of compile-fix.")
                yield self.path / name, load_trajectory(self.path / name)
            except UnreadableTrajectoryError as error:
                log.warning("skipped a file", reason=str(error))
                self.skipped[name] = str(error)
