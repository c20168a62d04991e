"""Creates tasks from one commit that builds, by omitting hunks until the build fails."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from compile_fix import reproduce
from compile_fix.agent import Session
from compile_fix.deadline import Deadline
from compile_fix.dependencies.versions import list_version_changes
from compile_fix.diagnostics import is_network_failure
from compile_fix.errors import InvalidInputError
from compile_fix.outcomes import describe_first_error
from compile_fix.records import Build, DiagnosticKind, Record, Source, Task
from compile_fix.sandbox.watchdog import create_temporary_directory
from compile_fix.settings import Settings
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.source.git import run_git
from compile_fix.source.tree import BaseTree, Tree, write_files
from compile_fix.training.hunks import Hunk, list_hunks, omit_hunks
from compile_fix.training.task_source import check_out_task
from compile_fix.training.tasks import compute_digest
from compile_fix.workspace import SetupError, Workspace

MAX_REFERENCE_LINES = 40  # a longer omission asks for new code, not for a repair
MAX_PROBES_PER_COMMIT = 16
MAX_CHANGED_LINES = 2000


class Commit(NamedTuple):
    repository: Path
    subdirectory: str  # of the project in `repository`
    id: str
    parent: str


class CommitTasks(Record):
    tasks: tuple[Task, ...] = ()
    builds: bool = False
    exclusion_reason: str = ""
    build_error: str = ""  # of the complete commit


def compute_fingerprint_key(task_or_build: Task | Build) -> str:
    return compute_digest(sorted({error.fingerprint for error in task_or_build.diagnostics}))


def synthesize_commit(commit: Commit, settings: Settings) -> CommitTasks:
    all_hunks = list_hunks(commit.repository, commit.parent, commit.id)
    if sum(hunk.line_count for hunk in all_hunks) > MAX_CHANGED_LINES:
        return CommitTasks(exclusion_reason="very large commit")
    changed_paths = run_git(commit.repository, "diff-tree", "-r", "--name-only", commit.parent, commit.id).splitlines()
    hunks = [hunk for hunk in all_hunks if hunk.line_count <= MAX_REFERENCE_LINES and hunk.changes_tokens]
    if not hunks or len(all_hunks) == len(changed_paths) == 1:
        return CommitTasks(exclusion_reason="commit with no hunk to omit")

    with ExitStack() as resources:
        directory = Path(resources.enter_context(create_temporary_directory()))
        source = Source(repository=str(commit.repository), commit=commit.id, base=commit.parent)
        check_out_task(source, None, directory / "checkout", {})
        try:
            project = directory / "checkout" / commit.subdirectory
            snapshot = resources.enter_context(Snapshot.from_directory(project, commit.parent, named=source))
            workspace = _open_passing_workspace(snapshot, settings.replace(store=directory / "store"), resources)
        except (InvalidInputError, SetupError) as error:
            return CommitTasks(exclusion_reason="commit that does not build", build_error=str(error))
        tasks = []
        for omitted in _find_breaking_omissions(workspace, hunks[:MAX_PROBES_PER_COMMIT], settings.timeout):
            omit_hunks(tree := snapshot.create_tree(), omitted)
            with workspace.fork(tree=tree, deadline=Deadline(settings.timeout)) as clean_workspace:
                build = clean_workspace.run_build()
            if _is_usable_failure(build):
                tasks.append(_create_task(snapshot, clean_workspace, build))
    reason = "" if tasks else "commit that no omission breaks"
    return CommitTasks(tasks=tuple(tasks), builds=True, exclusion_reason=reason)


def _open_passing_workspace(snapshot: Snapshot, settings: Settings, resources: ExitStack) -> Workspace:
    session = Session.from_settings(settings.replace(model="none"))
    reason = "No build system was detected. Specify the build command with --build."
    for recipe in reproduce.list_candidate_recipes(session, snapshot, None, None):
        workspace = resources.enter_context(Workspace(snapshot.create_tree(), recipe, session.deadline))
        if (build := workspace.run_build()).ok:
            workspace.fill_cache()
            return workspace
        reason = describe_first_error(build)
    raise InvalidInputError(reason)


def _find_breaking_omissions(workspace: Workspace, hunks: Sequence[Hunk], timeout: float) -> Iterator[list[Hunk]]:
    """Yield minimal sets of hunks: omitting any one member breaks the build.

    Hunks that cause the same errors form one set. So do those whose errors name the same symbol, such as the callers
    of a changed function.
    """
    by_errors, by_symbol = defaultdict(list), defaultdict(list)
    for hunk in hunks:
        omit_hunks(workspace.tree, [hunk])
        workspace.sandboxes.deadline = Deadline(timeout)
        if _is_usable_failure(build := workspace.run_build()):
            by_errors[compute_fingerprint_key(build)].append(hunk)
            if symbol := build.diagnostics[0].symbol:
                by_symbol[symbol].append(hunk)
    for group in dict.fromkeys(map(tuple, (*by_errors.values(), *by_symbol.values()))):
        yield list(group) if sum(hunk.line_count for hunk in group) <= MAX_REFERENCE_LINES else [group[0]]


def _is_usable_failure(build: Build) -> bool:
    """A syntax error means that the hunk was half of one edit, which no author would commit."""
    has_errors = build.status == "failed" and bool(build.diagnostics)
    return has_errors and build.diagnostics[0].kind is not DiagnosticKind.SYNTAX and not is_network_failure(build.log)


def _create_task(snapshot: Snapshot, workspace: Workspace, build: Build) -> Task:
    """The source is the parent commit plus a diff, so no git object of the complete commit reaches a rollout."""
    tree, history, parent = workspace.tree, snapshot.history, snapshot.source.base
    assert history
    write_files(snapshot.root, tree.edits.items())
    uncommitted = history.create_diff("--binary", "--ignore-submodules", parent)
    breaking_diff = history.create_breaking_diff(parent)
    repaired = Tree(BaseTree(snapshot.root, frozenset(tree.edits)))
    repaired.edits = {path: snapshot.create_tree().get_file(path) for path in tree.edits}
    reference = repaired.create_patch()
    write_files(snapshot.root, repaired.edits.items())
    return Task(
        source=snapshot.source.replace(commit=parent, uncommitted=uncommitted),
        recipe=workspace.recipe,
        diagnostics=build.diagnostics,
        breaking_diff=breaking_diff,
        commit_messages=snapshot.commit_messages,
        upgrades=list_version_changes(breaking_diff, tree),
        reference=reference,
    )
