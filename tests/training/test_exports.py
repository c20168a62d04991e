import importlib.util
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from compile_fix.errors import InvalidInputError
from compile_fix.records import Candidate
from compile_fix.settings import Settings
from compile_fix.training.exports import Export
from compile_fix.training.tasks import assign_split, parse_task_id, read_tasks
from compile_fix.trajectory.document import Label
from tests.conftest import require
from tests.support import commit_files, run_cli
from tests.support.episodes import (
    BUILD,
    FIXED,
    ON_HOST,
    PATCH,
    READ,
    RIGHT,
    create_broken_project,
    create_episode,
    create_task,
    export_tasks,
    read_rows,
)

SECRET = "known-only-on-this-machine"


@pytest.fixture
def store(tmp_path):
    store = tmp_path / "store"
    create_episode(store, READ, RIGHT, member=("mixed", 0, 4), scores=[0, 1])
    create_episode(store, READ, RIGHT, member=("mixed", 1, 4), scores=[0, 1], reward=0.5)
    create_episode(store, READ, READ, READ, member=("mixed", 2, 4), reward=0, cause="repetition")
    create_episode(store, READ, member=("mixed", 3, 4), reward=0, cause="sandbox_fault")
    for index in range(2):
        create_episode(store, (READ, SECRET), member=("tied", index, 2), reward=0, cause="gave_up")
        create_episode(store, RIGHT, member=("null", index, 2), reward=[None, 0.5][index])
        create_episode(store, READ, member=("cut", index, 2), reward=0, cause=["gave_up", "cancelled"][index])
        create_episode(store, READ, member=("prompts", index, 2), reward=0, cause="gave_up", prompt=str(index))
    by_fixer = Candidate(patch=PATCH, recipe=create_task().recipe, author="fixer")
    create_episode(store, candidate=by_fixer, task=create_task(commit="b" * 40)).main_transcript.record_scripted_step(
        "fixer", {}, "By rule."
    )
    (store / "cut.json").write_text('{"schema_version": "ATIF')
    return store


def run_export(kind, store, name="out.jsonl"):
    output = store.parent / name
    return Export(Settings(store=store, github_token=SECRET), output, replays=False).write_rows(kind).to_json(), output


def round_floats(data):
    return json.loads(json.dumps(data), parse_float=lambda number: round(float(number), 6))


def test_export_groups(store):
    shutil.copy(store / "mixed-0.json", store / "z-copy.json")
    report, output = run_export("groups", store)
    mixed, tied = read_rows(output)
    assert [(each["reward"], each["route"]) for each in mixed["rollouts"]] == [
        (1, "full"),
        (0.5, "full"),
        (0, "last_step"),
        (0, "masked"),
    ]
    assert [each["advantage"] for each in mixed["rollouts"]] == approx([1.305, 0.261, -0.783, -0.783], abs=1e-3)
    assert [each["weights"] for each in mixed["rollouts"]][1:] == [approx([1 / 7, 10 / 7]), [0, 0, 1], [0]]
    assert all(each["off_policy"] for each in mixed["rollouts"])
    assert [each["advantage"] for each in tied["rollouts"]] == [0, 0]
    assert report["no_variance_share"] == 0.5
    assert report["left_out"] == {
        "group with a null reward": 1,
        "unfinished group": 1,
        "group with differing prompts": 1,
        "not a rollout": 1,
        "copy of a rollout": 1,
        "unreadable file": 1,
    }
    assert "truncated" in report["skipped"]["cut.json"]
    assert SECRET not in output.read_text()


def test_export_sft_includes_only_model_patches_with_reward_1(store):
    create_episode(store, RIGHT).main_transcript.record_scripted_step("fixer", {}, "By rule.")
    report, output = run_export("sft", store)
    assert [[message["role"] for message in row["messages"]] for row in read_rows(output)] == [
        ["user", "assistant", "tool"],
        ["user", "assistant", "tool", "assistant", "tool"],
    ]
    assert read_rows(output)[0]["messages"][1]["tool_calls"][0]["function"]["arguments"] == RIGHT.arguments
    assert (report["left_out"]["repaired without a model"], report["left_out"]["null reward"]) == (1, 1)


def test_export_tasks_deduplicates_and_uses_labelled_reference(store):
    with create_episode(store, RIGHT, member=("z", 0, 1)).edit_trajectory() as trajectory:
        trajectory.facts.labels.append(Label(reference=PATCH))
    _, output = run_export("tasks", store)
    records = list(read_tasks(output))
    assert [parse_task_id(row["prompt"]) for row in read_rows(output)] == [record.id for record in records]
    assert [record.task.reference for record in records] == [None, PATCH]
    assert {row["extra_info"]["image"] for row in read_rows(output)} == {"buildpack-deps:trixie"}
    assert "toolchain" not in output.read_text()
    assert "return result" not in str([row["prompt"] for row in read_rows(output)])


def test_export_preserves_symlink_and_fifo(store, tmp_path):
    (tmp_path / "link").symlink_to("real")
    assert run_export("sft", store, "link")[1].is_symlink() and len(read_rows(tmp_path / "real")) == 1
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(run_export, "sft", store, "pipe")
        assert read_rows(tmp_path / "pipe") == read_rows(tmp_path / "real") and writing.result()[1].is_fifo()


def test_exports_load_with_datasets(store, tmp_path):
    require(importlib.util.find_spec("datasets"), "needs the extra `train`")
    import datasets

    for kind, name in (("tasks", "t.jsonl"), ("sft", "s.jsonl"), ("groups", "g.jsonl")):
        _, output = run_export(kind, store, name)
        loaded = datasets.Dataset.from_json(str(output), cache_dir=str(tmp_path / "cache"), on_mixed_types="use_json")
        assert round_floats(loaded.to_list()) == round_floats(read_rows(output))
    _, parquet = run_export("tasks", store, "t.parquet")
    assert datasets.Dataset.from_parquet(str(parquet), cache_dir=str(tmp_path)).to_list() == read_rows(
        tmp_path / "t.jsonl"
    )
    assert list(read_tasks(parquet)) == list(read_tasks(tmp_path / "t.jsonl"))


def test_export_excludes_unreproducible_task(tmp_path):
    kept, moved = create_broken_project(tmp_path / "kept"), create_broken_project(tmp_path / "moved")
    export_tasks(tmp_path, kept, moved)
    commit_files(kept, {"sum.c": FIXED})
    shutil.rmtree(moved)
    status, report = run_cli(
        "export", "tasks", "--store", tmp_path / "seed", "--output", tmp_path / "t.jsonl", *ON_HOST
    )
    assert (status, report["left_out"]) == (0, {"task that no longer reproduces": 1})
    assert str(moved) in str(report["skipped"])
    [record] = read_tasks(tmp_path / "t.jsonl")
    assert (record.task.source.repository, record.task.recipe.commands) == (str(kept), [BUILD])


@given(st.from_regex(r"[a-z]{1,9}/[a-z]{1,9}", fullmatch=True), st.floats(0, 1))
def test_assign_split_is_monotonic_in_test_share(name, share):
    side = assign_split(f"https://github.com/{name}.git", share)
    assert side == assign_split(f"https://github.com/{name.upper()}", share)
    assert side == "train" or assign_split(f"https://github.com/{name}", min(2 * share, 1)) == "test"
    assert (assign_split(name, 0), assign_split(name, 1)) == ("train", "test")


def test_invalid_input_is_rejected(store, tmp_path):
    with pytest.raises(InvalidInputError, match="no store"):
        run_export("sft", tmp_path / "absent")
    with pytest.raises(InvalidInputError, match="Only tasks"):
        run_export("sft", store, "out.parquet")
    with pytest.raises(InvalidInputError, match="Cannot write"):
        run_export("sft", store, "store")
    with pytest.raises(InvalidInputError, match=r"Row 1 .* is not a task"):
        list(read_tasks(run_export("sft", store)[1]))
    with pytest.raises(InvalidInputError, match="cannot be read"):
        list(read_tasks(tmp_path / "absent.jsonl"))
