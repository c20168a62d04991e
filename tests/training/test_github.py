"""`collect` and `label`, against GitHub on loopback."""

import pytest

from compile_fix.records import Candidate
from compile_fix.training.mirror import get_mirror_path
from compile_fix.trajectory.store import Store, load_trajectory
from tests.support import run_cli, run_git
from tests.support.episodes import (
    BROKEN,
    BUILD,
    FIXED,
    GOOD,
    ON_HOST,
    PATCH,
    RIGHT,
    create_episode,
    create_task,
    read_rows,
    review_patch,
)
from tests.support.github import GitHub, Job, create_job_log
from tests.support.models import ModelServer

ARTIFACT = "compile-fix-store"
WORKFLOW = f"""
on: push
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Build
        run: {BUILD}
"""
ERROR = "sum.c:3:12: error: 'total' undeclared (first use in this function)"


@pytest.fixture
def github(tmp_path, shared, monkeypatch):
    with GitHub(tmp_path) as github:
        monkeypatch.setenv("GITHUB_API_URL", github.api_url)
        monkeypatch.setenv("GITHUB_SERVER_URL", github.server_url)
        monkeypatch.setenv("GITHUB_TOKEN", github.token)
        github.push({"sum.c": GOOD, "README": "Sums.\n", ".github/workflows/ci.yml": WORKFLOW})
        yield github


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def push_failing_commit(github, branch="main"):
    sha = github.push({"sum.c": BROKEN}, branch)
    return github.add_run(sha, branch, jobs=[Job("build", log=create_job_log(ERROR))])


def push_passing_commit(github, files, branch="main"):
    return github.add_run(github.push(files, branch), branch, conclusion="success")


def create_repair_episode(github, failed, directory, **changes):
    about = create_task(f"{github.server_url}/{github.repository}.git", failed["head_sha"])
    return create_episode(directory, RIGHT, task=about, **changes)


def upload_episode(github, made, event="workflow_run", **fields):
    uploader = github.add_run(
        github.branches["main"], event=event, conclusion="success", workflow_id=8, path="f.yml", **fields
    )
    github.add_artifact(uploader, ARTIFACT, {f"../{made.path.name}": made.path.read_bytes(), "cut.json": "{"})


def test_collect_is_incremental_and_skips_untrusted_runs(github, store, tmp_path):
    failed = push_failing_commit(github)
    made = [create_repair_episode(github, failed, tmp_path / "runner") for _ in range(5)]
    upload_episode(github, made[0])
    upload_episode(github, made[1], "issue_comment")
    upload_episode(github, made[2], "pull_request")
    upload_episode(github, made[3], fork=True)
    status, report = run_cli("collect", github.repository, "--store", store)
    assert (status, report["left_out"]) == (0, {"artifact of an untrusted run": 2, "unreadable file": 2})
    assert {path.name for path, _ in Store(store)} == {made[0].path.name, made[1].path.name}

    run_cli("label", "--store", store)
    made[0].add_notes(pull_request="https://example.com/pull/1")
    upload_episode(github, made[0])
    upload_episode(github, made[4])
    _, report = run_cli("collect", github.repository, "--store", store)
    assert (report["episodes"], report["left_out"]) == (1, {"unreadable file": 2})
    first = load_trajectory(store / made[0].path.name)
    assert first.facts.notes["pull_request"]
    assert first.model_turns[0].score


def test_collect_accepts_artifact_with_only_run_id(github, store, tmp_path):
    for fork in (False, True):
        upload_episode(
            github, create_repair_episode(github, push_failing_commit(github), tmp_path / "runner"), fork=fork
        )
        github.artifacts[-1]["workflow_run"] = {"id": github.runs[-1]["id"]}
    _, report = run_cli("collect", github.repository, "--store", store)
    assert (report["episodes"], report["left_out"]["artifact of an untrusted run"]) == (1, 1)


def test_mirror_lookup_is_case_insensitive(store):
    assert get_mirror_path(store, "https://github.com/Acme/Widget.git") == get_mirror_path(
        store, create_task().source.repository
    )


def test_task_replays_after_branch_deletion_and_store_move(github, store, tmp_path):
    upload_episode(github, create_repair_episode(github, push_failing_commit(github, "topic"), tmp_path / "runner"))
    run_cli("collect", github.repository, "--store", store)
    run_git(github.bare, "branch", "-D", "topic")
    run_git(github.bare, "gc", "-q", "--prune=now")
    assert run_cli("export", "tasks", "--store", store, "--output", store / "tasks.jsonl", *ON_HOST)[1]["exported"] == 1
    moved = store.rename(tmp_path / "moved")
    assert not any(github.token.encode() in path.read_bytes() for path in moved.rglob("*") if path.is_file())
    with ModelServer(RIGHT) as solver:
        _, report = run_cli("rollout", moved / "tasks.jsonl", "--rollouts", 1, "--base-url", solver.url, *ON_HOST)
    assert report["exit_causes"] == {"submitted": 1}


def test_collect_history_minimizes_references(github, store, tmp_path):
    push_failing_commit(github, "silenced")
    push_passing_commit(github, {"sum.c": f"#define total 0\n{BROKEN}"}, "silenced")
    flaky = push_failing_commit(github, "flaky")
    github.add_run(flaky["head_sha"], "flaky", conclusion="success")
    push_failing_commit(github)
    push_passing_commit(
        github, {"sum.c": FIXED, "README": "Adds.\n", ".github/workflows/ci.yml": f"name: CI{WORKFLOW}"}
    )
    arguments = ("collect", github.repository, "--history", "--store", store, *ON_HOST)
    _, report = run_cli(*arguments)
    assert (report["tasks"], report["left_out"]) == (1, {"run without a usable repair": 1})
    assert run_cli(*arguments)[1]["tasks"] == 0

    run_cli("export", "tasks", "--store", store, "--output", tmp_path / "tasks.jsonl", *ON_HOST)
    [row] = read_rows(tmp_path / "tasks.jsonl")
    reference = row["reward_model"]["ground_truth"]
    assert (reference.count("diff --git"), "+    return result;" in reference) == (1, True)


def test_collect_history_skips_and_retries_failed_replay(github, store):
    for branch in ("first", "second"):
        failed = push_failing_commit(github, branch)
        push_passing_commit(github, {"sum.c": FIXED}, branch)
    github.inject(f"GET actions/runs/{failed['id']}/", 403, times=2)
    arguments = ("collect", github.repository, "--history", "--store", store, *ON_HOST)
    _, report = run_cli(*arguments)
    assert (report["tasks"], report["left_out"]) == (1, {"run that could not be replayed": 1})
    assert run_cli(*arguments)[0] == 3
    assert run_cli(*arguments)[1]["tasks"] == 1


def test_label_adds_merge_status_reference_and_verdict(github, store):
    failed = push_failing_commit(github)
    pull = github.add_pull("compile-fix/main")
    same = create_repair_episode(github, failed, store, reward=None)
    same.add_notes(run=failed["id"], pull_request=pull["html_url"])
    other = Candidate(patch=PATCH.replace(b"result;", b"result + 1;"), recipe=create_task().recipe, author="model")
    wrong = create_repair_episode(github, failed, store, candidate=other)
    assert run_cli("label", "--store", store, *ON_HOST)[1]["scored"] == 2
    assert load_trajectory(same.path).facts.labels == []

    pull["state"] = "closed"
    fix = push_passing_commit(github, {"sum.c": FIXED, "README": "Adds.\n"})
    push_passing_commit(github, {"README": "Adds up.\n"})
    _, report = run_cli("label", "--store", store, *ON_HOST)
    assert (report["pull_requests"], report["references"], report["judged"]) == (1, 1, 2)
    label = load_trajectory(same.path).label
    assert (label.merged, label.fixed_by, b"README" in label.reference) == (False, fix["head_sha"], False)
    assert (load_trajectory(same.path).reward, load_trajectory(wrong.path).reward) == (1, 1)

    with ModelServer(lambda messages: review_patch(messages) | {"steps": []}) as judge:
        assert run_cli("label", "--store", store, "--judge-base-url", judge.url, *ON_HOST)[1]["judged"] == 1
    relabelled = load_trajectory(wrong.path)
    assert (relabelled.result.reward, relabelled.reward, len(relabelled.facts.labels)) == (1, 0.5, 3)
    run_cli("label", "--store", store, *ON_HOST)
    assert load_trajectory(wrong.path) == relabelled


def test_invalid_input_is_rejected(github, store, monkeypatch):
    assert "OWNER/REPO" in run_cli("collect", "https://github.com/a/b", "--store", store)[1]["message"]
    monkeypatch.delenv("GITHUB_TOKEN")
    status, report = run_cli("collect", github.repository, "--store", store)
    assert (status, "GITHUB_TOKEN" in report["message"]) == (2, True)
