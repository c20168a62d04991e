"""Tasks as rows in verl's columns, which TRL reads too."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, Self

from compile_fix import diagnostics
from compile_fix.dependencies.versions import infer_task_cause
from compile_fix.errors import InvalidInputError
from compile_fix.records import Outcome, Result, Task
from compile_fix.registry import FILE_TYPES
from compile_fix.trajectory.document import VERSION
from compile_fix.trajectory.episode import Episode
from compile_fix.trajectory.store import check_version
from compile_fix.workspace import create_stock_environment

Row = dict[str, Any]

PROMPT_CHARACTERS = 4000
_TASK_ID_PATTERN = re.compile(r"Task ([0-9a-f]{16}):")


def compute_digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]


def compute_task_id(task: Task) -> str:
    """The id depends neither on the machine nor on the reference."""
    source = task.source
    steps = [(step.script, step.directory, step.env) for step in task.recipe.steps if step.phase == "build"]
    return compute_digest(source.repository, source.commit, source.merged_with, source.uncommitted, steps)


def detect_language(task: Task) -> str:
    """Return the language of the first source file that the errors, or else the breaking diff, name."""
    paths = [path for error in task.diagnostics for path in (error.file, error.translation_unit)]
    paths += re.findall(r"(?m)^\+\+\+ b/(.*?)\t?$", task.breaking_diff.decode(errors="replace"))
    return next((language.name for path in paths if (language := FILE_TYPES.find_language(path))), "unknown")


def record_task(episode: Episode, task: Task, message: str) -> None:
    """Store a task that no solver has attempted."""
    result = Result(outcome=Outcome.SKIPPED, message=message, break_cause=infer_task_cause(task), task=task)
    episode.record_result(result)


def parse_task_id(prompt: Sequence[dict[str, Any]]) -> str:
    """TRL passes only a row's prompt to a `rollout_func`."""
    if not (match := _TASK_ID_PATTERN.match(prompt[-1]["content"])):
        raise InvalidInputError("The prompt names no task; train on what `compile-fix export tasks` writes.")
    return match[1]


def assign_split(repository: str, test_share: float) -> str:
    """The split depends only on `repository`, because its tasks resemble each other."""
    name = repository.lower().rstrip("/").removesuffix(".git")
    return "test" if int(compute_digest(name), 16) < test_share * 16**16 else "train"


@dataclass(frozen=True)
class TaskRecord:
    """A task, and a repository that may hold its commits when their origin no longer does."""

    task: Task
    mirror: Path | None = None

    @property
    def id(self) -> str:
        return compute_task_id(self.task)

    @classmethod
    def create_portable(cls, task: Task, mirror: Path | None) -> Self:
        """Replace a host or toolchain environment by a stock image, which any machine can run."""
        environment = task.recipe.environment
        if environment.kind != "image":
            stock = create_stock_environment(environment.image, environment.root).replace(env=environment.env)
            task = task.replace(recipe=task.recipe.replace(environment=stock))
        return cls(task, mirror if mirror and mirror.is_dir() else None)

    def create_row(self, index: int, split: str, directory: Path) -> Row:
        """Return the row for a file in `directory`. A rollout renders a fuller prompt after reproducing the task."""
        task = self.task
        command = " && ".join(task.recipe.commands)
        errors = diagnostics.format_diagnostics(task.diagnostics, PROMPT_CHARACTERS)
        return {
            "data_source": "compile-fix",
            "prompt": [{"role": "user", "content": f"Task {self.id}: repair the build `{command}`.\n\n{errors}"}],
            "reward_model": {"style": "model", "ground_truth": (task.reference or b"").decode(errors="replace")},
            "extra_info": {
                "index": index,
                "version": VERSION,
                "task_id": self.id,
                "split": split,
                "language": detect_language(task),
                "break_cause": infer_task_cause(task).value,
                "repository": task.source.repository,
                "commit": task.source.commit,
                "image": task.recipe.environment.image,
                "mirror": os.path.relpath(self.mirror, directory) if self.mirror else "",
                "task": task.model_dump_json(),  # as text, so that every row has the same columns
            },
        }


def read_tasks(path: Path) -> Iterator[TaskRecord]:
    return (_parse_row(row, number, path) for number, row in enumerate(_read_rows(path), 1))


def read_task(path: Path, index: int) -> TaskRecord:
    if (row := next(islice(_read_rows(path), index, None), None)) is None:
        raise InvalidInputError(f"{path} has no task at index {index}; indexes start at 0.")
    return _parse_row(row, index + 1, path)


def _parse_row(row: Row | bytes, number: int, path: Path) -> TaskRecord:
    try:
        extra_info = (json.loads(row) if isinstance(row, bytes) else row)["extra_info"]
        check_version(extra_info["version"], str(path))
        task = Task.model_validate_json(extra_info["task"], extra="ignore")
        mirror = (path.parent / extra_info["mirror"]).resolve() if extra_info["mirror"] else None
    except LookupError, TypeError, ValueError:
        raise InvalidInputError(f"Row {number} of {path} is not a task from `compile-fix export tasks`.") from None
    return TaskRecord.create_portable(task, mirror)


def _read_rows(path: Path) -> Iterator[Row | bytes]:
    try:
        if path.suffix == ".parquet":
            for batch in _import_pyarrow().parquet.ParquetFile(path).iter_batches(256):
                yield from batch.to_pylist()
        else:
            with path.open("rb") as lines:
                yield from filter(bytes.strip, lines)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "it is not a Parquet file"
        raise InvalidInputError(f"The tasks in {path} cannot be read: {reason}.") from None


def write_parquet(rows: Iterable[Row], path: Path) -> None:
    arrow, rows = _import_pyarrow(), iter(rows)
    table = arrow.Table.from_pylist(list(islice(rows, 256)))
    with arrow.parquet.ParquetWriter(path, table.schema) as writer:
        while len(table):
            writer.write_table(table)
            table = arrow.Table.from_pylist(list(islice(rows, 256)), table.schema)


def _import_pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InvalidInputError("Parquet needs pyarrow; install compile-fix[parquet], or use a .jsonl file.") from None
    return pyarrow
