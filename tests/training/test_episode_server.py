import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from compile_fix.records import Message, Reply
from compile_fix.training.machine_locks import MachineSemaphore
from compile_fix.trajectory.store import Store
from tests.support import COMMAND, run_cli
from tests.support.episodes import (
    BUILD,
    ON_HOST,
    READ,
    RIGHT,
    count_turns,
    create_broken_project,
    export_tasks,
    review_patch,
)
from tests.support.models import ModelServer


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tasks")
    return export_tasks(directory, create_broken_project(directory / "project"))


def test_episode_reports_reward_token_ids_and_weights(tasks, monkeypatch):
    monkeypatch.setenv("COMPILE_FIX_POLICY_API_KEY", "policy-key")
    replies = [
        Reply(
            message=Message(role="assistant", tool_calls=[action]),
            model="m",
            prompt_token_ids=[1],
            completion_token_ids=[2, 3],
        )
        for action in (READ, RIGHT)
    ]
    with ModelServer(*replies) as policy, ModelServer(review_patch) as judge:
        status, report = run_cli("episode", tasks, "--base-url", policy.url, "--judge-base-url", judge.url, *ON_HOST)
    assert (status, report["reward"], report["route"], report["exit_cause"]) == (0, 1, "full", "submitted")
    assert [server.headers[0]["Authorization"] for server in (policy, judge)] == ["Bearer policy-key", None]
    read, edit = report["turns"]
    roles = [[message["role"] for message in turn["messages"]] for turn in (read, edit)]
    assert roles == [["system", "user", "assistant"], ["tool", "assistant"]]
    assert (edit["prompt_token_ids"], edit["completion_token_ids"]) == ([1], [2, 3])
    assert read["weights"]["positive"] < 1 < edit["weights"]["positive"]
    assert read["weights"]["negative"] > 1 > edit["weights"]["negative"]


def test_concurrent_episodes_share_setup(tasks, tmp_path):
    row, log, barrier = json.loads(tasks.read_text()), tmp_path / "log", Barrier(3)
    task = json.loads(row["extra_info"]["task"])
    task["recipe"]["steps"] = [{"script": f"echo setup >>{log}", "phase": "setup"}, {"script": BUILD}]
    row["extra_info"]["task"] = json.dumps(task)
    (tmp_path / "tasks.jsonl").write_text(json.dumps(row))

    def wait_and_repair(_):
        barrier.wait(300)
        return RIGHT

    with ModelServer(wait_and_repair) as policy, ThreadPoolExecutor(3) as pool:
        arguments = ("episode", tmp_path / "tasks.jsonl", "--base-url", policy.url, *ON_HOST)
        reports = [report for _, report in pool.map(lambda _: run_cli(*arguments), range(3))]
    assert [(report["exit_cause"], report["reward"]) for report in reports] == [("submitted", None)] * 3
    assert log.read_text() == "setup\n"


def test_killed_client_cancels_rollout(tasks, tmp_path):
    was_called, was_killed = Event(), Event()
    with ModelServer(lambda _: was_called.set() or (was_killed.wait(300) and READ)) as policy:
        with subprocess.Popen(
            [COMMAND, "episode", tasks, "--base-url", policy.url, "--store", tmp_path, *ON_HOST]
        ) as client:
            assert was_called.wait(300)
            client.kill()
        was_killed.set()
        end_time = time.monotonic() + 120
        while [episode.result.message for _, episode in Store(tmp_path)] != ["The run was cancelled."]:
            assert time.monotonic() < end_time
            time.sleep(0.1)
    assert [count_turns(request.messages) for request in policy.requests] == [0]


def test_episode_rejects_index_out_of_range(tasks):
    with ModelServer() as policy:
        status, report = run_cli("episode", tasks, "--index", 1, "--base-url", policy.url)
    assert (status, "no task at index 1" in report["message"]) == (2, True)


def test_machine_semaphore_limits_concurrency():
    holders, counts = [], []

    def hold_semaphore(index):
        with MachineSemaphore("test", 2):
            holders.append(index)
            time.sleep(0.05)
            counts.append(len(holders))
            holders.remove(index)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(hold_semaphore, range(6)))
    assert (len(counts), max(counts) <= 2) == (6, True)
