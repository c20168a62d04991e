"""Every release must load the version 1 stores. Never edit them: a format change adds a store beside them.

Commit 17f3055 wrote `released-store/store` with scripted models, and `released-store/expected` is that commit's
output for the store. The repository paths were replaced by example.com URLs before the output was recorded.
"""

import importlib.util
import json
from pathlib import Path

import atif.v1
import pytest

from compile_fix.trajectory.store import Store, load_trajectory, save_trajectory
from tests.conftest import require
from tests.support import run_cli

MINIMAL_STORE = Path(__file__).parent / "store-v1"
RELEASED_STORE = Path(__file__).parent / "released-store/store"
EXPECTED_DIRECTORY = RELEASED_STORE.with_name("expected")
DOCUMENT_PATHS = sorted([*MINIMAL_STORE.iterdir(), *RELEASED_STORE.iterdir()])


def read_json(path):
    return json.loads(path.read_bytes())


def read_json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def read_parquet(path):
    import pyarrow.parquet

    return pyarrow.parquet.read_table(path).to_pylist()


def drop_added_keys(actual, expected):
    """Return `actual` without the keys, at any depth, that `expected` lacks: a later release may add fields."""
    match actual, expected:
        case dict(), dict():
            return {key: drop_added_keys(value, expected[key]) for key, value in actual.items() if key in expected}
        case list(), list() if len(actual) == len(expected):
            return list(map(drop_added_keys, actual, expected, strict=True))
        case _:
            return actual


def run_successfully(*arguments):
    exit_status, report = run_cli(*arguments)
    assert exit_status == 0, report
    return report


def export_store(kind, store, output_path):
    options = ("--store", store, "--output", output_path, "--no-replay", "--test-share", 0.5)
    return run_successfully("export", kind, *options)


def normalize_task_row(row):
    """Parse `row`'s embedded task, and remove the values that follow the current release instead of the store.

    These are `extra_info.version`, the wording of the prompt after `Task ID:`, and the stock image's `tools`.
    """
    del row["extra_info"]["version"]
    task = row["extra_info"]["task"] = json.loads(row["extra_info"]["task"])
    del task["recipe"]["environment"]["tools"]
    [prompt] = row["prompt"]
    assert all(diagnostic["message"] in prompt["content"] for diagnostic in task["diagnostics"])
    prompt["content"] = prompt["content"].partition(":")[0]
    return row


def get_score_values(document):
    step_fields = (step.get("extra", {}).get("compile_fix", {}) for step in document["steps"])
    return [[score["value"] for score in fields.get("scores", ())] for fields in step_fields]


@pytest.mark.parametrize("path", DOCUMENT_PATHS, ids=lambda path: path.stem)
def test_load_and_save_preserve_every_field(tmp_path, path):
    saved_path = tmp_path / path.name
    save_trajectory(load_trajectory(path), saved_path)
    assert drop_added_keys(read_json(saved_path), read_json(path)) == read_json(path)
    assert atif.v1.Trajectory.model_validate_json(saved_path.read_bytes()).steps


@pytest.mark.parametrize("kind", ["sft", "groups"])
def test_conversation_exports_equal_the_released_output(tmp_path, kind):
    """Prompts and tool schemas in these exports come from the store, so no field may change."""
    export_store(kind, RELEASED_STORE, tmp_path / "rows.jsonl")
    assert read_json_lines(tmp_path / "rows.jsonl") == read_json_lines(EXPECTED_DIRECTORY / f"{kind}.jsonl")


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_task_export_equals_the_released_output(tmp_path, suffix):
    require(suffix == ".jsonl" or importlib.util.find_spec("pyarrow"), "needs the extra `parquet`")
    path = tmp_path / f"tasks{suffix}"
    export_store("tasks", RELEASED_STORE, path)
    rows = read_json_lines(path) if suffix == ".jsonl" else read_parquet(path)
    expected = [normalize_task_row(row) for row in read_json_lines(EXPECTED_DIRECTORY / "tasks.jsonl")]
    assert drop_added_keys([normalize_task_row(row) for row in rows], expected) == expected


@pytest.mark.parametrize("kind", ["tasks", "sft", "groups"])
def test_export_report_equals_the_released_output(tmp_path, kind):
    """The keys of `left_out` are message text, so only its counts are compared."""
    report = export_store(kind, RELEASED_STORE, tmp_path / "rows.jsonl")
    expected = read_json(EXPECTED_DIRECTORY / "export-reports.json")[kind]
    assert sorted(report.pop("left_out").values()) == sorted(expected.pop("left_out").values())
    assert {key: report[key] for key in expected} == expected


@pytest.mark.parametrize("path", [RELEASED_STORE, *sorted(RELEASED_STORE.iterdir())], ids=lambda path: path.stem)
def test_show_json_equals_the_released_output(path):
    report = run_successfully("show", path)
    expected = read_json(EXPECTED_DIRECTORY / "show.json")[path.name]
    assert {key: report[key] for key in expected} == expected


def test_unscored_rollouts_get_the_released_step_scores(tmp_path):
    """Version 1 records tool errors and error counts only as text, from which the scores must still be derived."""
    rollout_paths = sorted(RELEASED_STORE.glob("rollout-*"))
    for path in rollout_paths:
        document = read_json(path)
        document["extra"]["compile_fix"]["result"]["task"]["source"]["repository"] = str(tmp_path / "repository")
        for step in document["steps"]:
            step.get("extra", {}).get("compile_fix", {}).pop("scores", None)
        (tmp_path / path.name).write_text(json.dumps(document))
    assert run_successfully("label", "--store", tmp_path, "--sandbox", "host")["scored"] == 2
    for path in rollout_paths:
        assert get_score_values(read_json(tmp_path / path.name)) == get_score_values(read_json(path))


def test_minimal_store_keeps_its_rewards_and_exit_causes():
    results = [(each.reward, each.result.exit_cause, each.label.merged or False) for _, each in Store(MINIMAL_STORE)]
    assert sorted(results) == [
        (0, "repetition", False),
        (0.5, "submitted", False),
        (1, "submitted", False),
        (1, "submitted", True),
    ]


@pytest.mark.parametrize(("kind", "row_count"), [("tasks", 2), ("sft", 1), ("groups", 1)])
def test_minimal_store_exports(tmp_path, kind, row_count):
    report = export_store(kind, MINIMAL_STORE, tmp_path / "rows.jsonl")
    assert (report["exported"], report["skipped"]) == (row_count, {})


@pytest.mark.parametrize("store", [MINIMAL_STORE, RELEASED_STORE], ids=lambda path: path.name)
def test_html_page_shows_stored_score_reasons(tmp_path, store):
    run_successfully("show", store, "--html", tmp_path / "page.html")
    assert "the edit survived into the patch" in (tmp_path / "page.html").read_text()
