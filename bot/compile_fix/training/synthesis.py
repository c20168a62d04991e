"""Fills a store with tasks from a repository's history, and resumes where an earlier run stopped."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from compile_fix import log
from compile_fix.deadline import raise_if_cancelled
from compile_fix.dependencies.versions import infer_task_cause
from compile_fix.errors import InvalidInputError
from compile_fix.records import BreakCause, Task
from compile_fix.settings import Settings
from compile_fix.snapshot.history import find_repository_root
from compile_fix.source.git import resolve_revision, run_git
from compile_fix.training.commit_tasks import Commit, CommitTasks, compute_fingerprint_key, synthesize_commit
from compile_fix.training.mirror import fetch_into_mirror
from compile_fix.training.report import Report, format_count
from compile_fix.training.runner import create_thread_pool
from compile_fix.training.tasks import compute_digest, compute_task_id, detect_language, record_task
from compile_fix.trajectory.episode import Episode
from compile_fix.trajectory.redaction import Redactor
from compile_fix.trajectory.store import write_private_file

MAX_CAUSE_SHARE = 0.4  # of `count`, unless other causes are too rare
MAX_SURPLUS_FACTOR = 1.5  # the search for other causes ends at this multiple of `count`
MAX_INITIAL_FAILURES = 20  # commits that do not build, before any does

type CommitExecutor = Callable[[Commit, Settings], CommitTasks]


class TaskSelection:
    """Accepts up to `count` distinct tasks, and defers those whose break cause already has its share."""

    def __init__(self, count: int) -> None:
        self.count, self.duplicate_count = count, 0
        self.causes: Counter[BreakCause] = Counter()
        self.languages: Counter[str] = Counter()
        self._keys: set[str] = set()
        self._deferred: list[Task] = []

    @property
    def is_complete(self) -> bool:
        return self.causes.total() >= self.count or len(self._keys) >= self.count * MAX_SURPLUS_FACTOR

    def select_tasks(self, tasks: Iterable[Task]) -> Iterator[Task]:
        for task in tasks:
            if (key := compute_fingerprint_key(task)) in self._keys:
                self.duplicate_count += 1
                continue
            self._keys.add(key)
            if self.causes.total() < self.count and self.causes[infer_task_cause(task)] < self.count * MAX_CAUSE_SHARE:
                yield self._accept_task(task)
            else:
                self._deferred.append(task)

    def select_deferred_tasks(self) -> Iterator[Task]:
        causes = [infer_task_cause(task) for task in self._deferred]
        while causes and self.causes.total() < self.count:
            index = causes.index(min(causes, key=self.causes.__getitem__))
            del causes[index]
            yield self._accept_task(self._deferred.pop(index))

    def _accept_task(self, task: Task) -> Task:
        self.causes[infer_task_cause(task)] += 1
        self.languages[detect_language(task)] += 1
        return task


def synthesize_tasks(
    path: Path, count: int, settings: Settings, worker_count: int, execute: CommitExecutor | None = None
) -> Report:
    """Store up to `count` tasks from the commits of `path`, newest first."""
    commits = _list_commits(path)
    fetch_into_mirror(str(commits[0].repository), [resolve_revision(path, "HEAD")], settings)
    report, selection = Report(), TaskSelection(count)
    was_added: list[bool] = []
    commit_count, has_built = 0, False
    with closing(_map_commits(commits, settings, worker_count, execute or synthesize_commit)) as results:
        for commit, result in results:
            commit_count += 1
            was_added += (_store_task(task, settings) for task in selection.select_tasks(result.tasks))
            if result.exclusion_reason:
                report.excluded_counts[result.exclusion_reason] += 1
            if result.build_error:
                report.skipped[commit.id] = result.build_error
            has_built |= result.builds
            if selection.is_complete or (not has_built and len(report.skipped) == MAX_INITIAL_FAILURES):
                break
    if report.skipped and not has_built:
        commit_id, error = next(iter(report.skipped.items()))
        raise InvalidInputError(f"No recent commit builds; check --build and --image. {commit_id[:7]}: {error}")
    was_added += (_store_task(task, settings) for task in selection.select_deferred_tasks())

    report.excluded_counts.update(["duplicate"] * selection.duplicate_count)
    task_count, added_count = len(was_added), sum(was_added)
    rate = round(100 * task_count / commit_count, 1)
    report.figures = {
        "tasks": task_count,
        "added": added_count,
        "commits": commit_count,
        "tasks_per_100_commits": rate,
        "break_causes": selection.causes,
        "languages": selection.languages,
    }
    report.headline = (
        f"Found {format_count(task_count, 'task')} in {format_count(commit_count, 'commit')}, "
        f"{rate:g} for each 100 commits; {added_count:,} are new in {settings.store}."
    )
    return report


def _list_commits(path: Path) -> list[Commit]:
    if not (path.is_dir() and (root := find_repository_root(path := path.resolve()))):
        raise InvalidInputError(f"{path} is not in a git repository; tasks are synthesized from commits.")
    listing = run_git(root, "rev-list", "--parents", "--min-parents=1", "--max-parents=1", "HEAD", "--", check=False)
    subdirectory = path.relative_to(root).as_posix()
    if not (commits := [Commit(root, subdirectory, *line.split()) for line in listing.decode().splitlines()]):
        raise InvalidInputError(f"{root} has no commit with a parent; a shallow clone needs `git fetch --unshallow`.")
    return commits


def _map_commits(
    commits: Sequence[Commit], settings: Settings, worker_count: int, execute: CommitExecutor
) -> Generator[tuple[Commit, CommitTasks]]:
    """Yield the results in the order of `commits`, which makes the selection independent of timing."""

    def load_or_execute(commit: Commit) -> CommitTasks:
        raise_if_cancelled()
        name = compute_digest(str(commit.repository), commit.subdirectory, settings.build, settings.image)
        cache_path = settings.store / "synthesis" / f"{name}-{commit.id}.json"
        if cache_path.is_file():
            return CommitTasks.model_validate_json(cache_path.read_bytes(), extra="ignore")
        result = Redactor(settings.secrets).redact_record(execute(commit, settings))
        raise_if_cancelled()  # the result may be incomplete
        log.info("examined a commit", commit=commit.id[:7], tasks=len(result.tasks))
        if result.builds:  # a failure to build may be the machine's, so the next run tries again
            write_private_file(cache_path, result.model_dump_json())
        return result

    with create_thread_pool(worker_count) as pool:
        yield from zip(commits, pool.map(load_or_execute, commits, buffersize=4 * worker_count), strict=True)


def _store_task(task: Task, settings: Settings) -> bool:
    """Return whether `task` is new in the store."""
    episode = Episode(settings.store, settings.secrets, name=f"synthetic-{compute_task_id(task)}")
    if episode.path.exists():
        return False
    record_task(episode, task, "A commit without some of its hunks, which are the reference.")
    return True
