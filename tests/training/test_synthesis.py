import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.dependencies.versions import infer_task_cause
from compile_fix.records import Diagnostic
from compile_fix.settings import Settings
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.training.hunks import list_hunks, omit_hunks
from compile_fix.training.replay import open_snapshot
from compile_fix.training.synthesis import TaskSelection
from compile_fix.training.tasks import read_tasks
from tests.support import create_repository, run_cli, run_git
from tests.support.episodes import HISTORY, ON_HOST, create_task, read_rows, synthesize_tasks
from tests.support.models import ModelServer, create_tool_call


@pytest.fixture(scope="module")
def synthesis(tmp_path_factory):
    directory = tmp_path_factory.mktemp("synthesis")
    return directory, synthesize_tasks(directory)


def test_reference_restores_original_commit(synthesis):
    directory, report = synthesis
    assert (report["tasks"], report["commits"], report["languages"]) == (3, 3, {"c": 3})
    references = []
    for record in read_tasks(directory / "tasks.jsonl"):
        with open_snapshot(record, Settings()) as snapshot:
            (tree := snapshot.create_tree()).apply_patch(record.task.reference)
            commit = run_git(directory / "project", "rev-list", f"{record.task.source.commit}..HEAD").split()[-1]
            for path in tree.files:
                assert tree.read_text(path).strip() == run_git(directory / "project", "show", f"{commit}:{path}")
        references += [line for line in record.task.reference.decode().splitlines() if line[0] == "+" != line[1]]
    assert "+    return scaled_area(3, 1) - 9;" in references
    assert not any("comment" in line for line in references)


def test_synthesize_with_direct_compiler_command(tmp_path):
    project = create_repository(tmp_path, *HISTORY[:2])
    command = "cc -Werror=implicit-function-declaration main.c area.c"
    assert run_cli("synthesize", project, "--build", command, *ON_HOST)[1]["tasks"] == 3


def test_second_run_uses_cache_and_restores_deleted_task(synthesis, tmp_path):
    directory, _ = synthesis
    store = shutil.copytree(directory / "store", tmp_path / "store")
    next(store.glob("synthetic-*")).unlink()
    cache_times = {path: path.stat().st_mtime_ns for path in store.glob("synthesis/*")}
    _, report = run_cli("synthesize", directory / "project", "--build", "make", "--store", store, *ON_HOST)
    assert (report["tasks"], report["added"]) == (3, 1)
    assert cache_times == {path: path.stat().st_mtime_ns for path in store.glob("synthesis/*")} != {}


def test_rollout_sandbox_excludes_reference(synthesis, image):
    directory, _ = synthesis
    rows = read_rows(directory / "tasks.jsonl")
    index = next(index for index, row in enumerate(rows) if "scaled_area(3" in row["reward_model"]["ground_truth"])
    search = """{ git cat-file --batch-all-objects --batch; git log --all --reflog -p
        find /src /tmp /root /.compile-fix -type f -exec cat {} +; } >/dump 2>&1
        echo matches $(grep -ac 'scaled_area[(]3' /dump) commits $(git rev-list --all --count)
        echo outputs $(find /src -name main.o -o -name area | wc -l)"""
    with ModelServer(create_tool_call("shell", command=search), lambda _: "No fix.") as server:
        options = ("--index", index, "--base-url", server.url, "--image", image)
        assert run_cli("episode", directory / "tasks.jsonl", *options)[1]["reward"] == 0
    assert "scaled_area(3" not in server.requests[0].text
    assert "matches 0 commits 1\noutputs 0" in server.requests[1].messages[-1].content


@pytest.mark.parametrize(
    ("commits", "message"), [(0, "not in a git repository"), (1, "no commit with a parent"), (2, "check --build")]
)
def test_synthesize_rejects_unusable_repository(tmp_path, commits, message):
    project = create_repository(tmp_path / "project", *HISTORY[:commits])
    status, report = run_cli("synthesize", project, "--build", "false", *ON_HOST)
    assert (status, message in report["message"]) == (2, True), report


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_omitting_all_hunks_yields_parent(tmp_path, newline):
    old, new = (newline.join(lines) for lines in ("abcdefg", "xabdeyzg" + "h"))
    project = create_repository(tmp_path, {"a [1].c": old}, {"a [1].c": new})
    with Snapshot.from_directory(project) as snapshot:
        omit_hunks(tree := snapshot.create_tree(), hunks := list_hunks(Path(project), "HEAD^", "HEAD"))
        assert (len(hunks), tree.read_bytes("a [1].c")) == (3, old.encode())


@given(st.lists(st.tuples(st.sampled_from(["unresolved_name", "type_mismatch", "unused"]), st.integers(0, 9))))
def test_selection_deduplicates_and_balances_causes(errors):
    tasks = [
        create_task().replace(
            diagnostics=[Diagnostic(tool="compiler", kind=kind, message="", fingerprint=f"{kind}{number}")]
        )
        for kind, number in errors
    ]
    selection = TaskSelection(10)
    selected = [*selection.select_tasks(tasks), *selection.select_deferred_tasks()]
    assert len({task.diagnostics[0].fingerprint for task in selected}) == len(selected) == min(10, len(set(errors)))
    causes, available = Counter(map(infer_task_cause, selected)), Counter(kind for kind, _ in set(errors))
    if sum(min(count, 4) for count in available.values()) >= 10:
        assert max(causes.values()) == 4
