import itertools
import json
import signal
import subprocess
import time
from threading import Barrier, Event, Lock, Semaphore, Timer
from urllib.parse import urlsplit

import atif.v1
import pytest

from compile_fix.deadline import Deadline
from compile_fix.errors import InfrastructureError
from compile_fix.records import Step
from compile_fix.settings import Settings
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.training.replay import replay_task
from compile_fix.training.rollouts import run_rollouts
from compile_fix.training.runner import ConcurrencyLimitedModel, RolloutLimits
from compile_fix.training.tasks import TaskRecord, read_tasks
from compile_fix.trajectory.store import Store
from compile_fix.workspace import create_stock_environment
from tests.support import COMMAND, run_cli
from tests.support.episodes import (
    BUILD,
    ON_HOST,
    READ,
    RIGHT,
    WRONG,
    count_turns,
    create_broken_project,
    export_tasks,
    read_rows,
    review_patch,
)
from tests.support.models import HttpResponse, ModelServer, ScriptedModel


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tasks")
    return export_tasks(directory, create_broken_project(directory / "project"))


def replace_task_fields(record, **fields):
    return TaskRecord(record.task.model_copy(update=fields))


def list_exit_causes(store):
    return sorted(trajectory.result.exit_cause for _, trajectory in Store(store))


def test_rollout_label_and_export_end_to_end(tasks, tmp_path):
    """Five rollouts part ways at their second turn."""
    endings = iter([RIGHT, WRONG, READ, HttpResponse(400, {"error": "Too much for the context window."}), [READ] * 50])

    def policy(messages):
        return next(endings) if count_turns(messages) == 1 else READ

    with ModelServer(policy) as solver, ModelServer(review_patch) as judge:
        models = ("--base-url", solver.url, "--judge-base-url", judge.url)
        status, report = run_cli("rollout", tasks, "--rollouts", 5, "--store", tmp_path, *models, *ON_HOST)
    assert (status, report["rewards"]) == (0, {"1": 1, "0.5": 1, "0": 3})
    assert len({request.text for request in solver.requests if not count_turns(request.messages)}) == 1
    assert len(judge.requests) == 2
    assert not any("compared with the intent" in request.text for request in solver.requests)
    for path in tmp_path.iterdir():
        atif.v1.Trajectory.model_validate_json(path.read_bytes())

    assert run_cli("label", "--store", tmp_path)[1]["scored"] == 2
    run_cli("export", "groups", "--store", tmp_path, "--output", tmp_path / "groups.jsonl")
    [group] = read_rows(tmp_path / "groups.jsonl")
    weights = {(each["exit_cause"], each["reward"]): each["weights"] for each in group["rollouts"]}
    assert weights["repetition", 0] == [0, 0, 1]
    assert weights["too_many_tool_calls", 0] == [0, 1]
    assert weights["context_overflow", 0] == [0]
    assert weights["submitted", 1][0] < 1 < weights["submitted", 1][1]


def test_policy_is_not_default_judge_and_label_reviews_null_reward(tasks, tmp_path):
    with ModelServer(lambda _: RIGHT) as solver:
        _, report = run_cli("rollout", tasks, "--rollouts", 2, "--store", tmp_path, "--base-url", solver.url, *ON_HOST)
    assert (report["rewards"], len(solver.requests)) == ({"null": 2}, 2)
    with ModelServer(lambda messages: review_patch(messages) | {"steps": []}) as judge:
        assert run_cli("label", "--store", tmp_path, "--judge-base-url", judge.url, *ON_HOST)[1]["judged"] == 2
    assert [(each.result.reward, each.reward) for _, each in Store(tmp_path)] == [(None, 1)] * 2


def test_judge_receives_reference_and_setup_runs_once(tasks, tmp_path):
    [record] = read_tasks(tasks)
    recipe = record.task.recipe
    counting = recipe.steps[0].replace(phase="setup", script=f"echo once >> {tmp_path}/count")
    with Snapshot.from_directory(tasks.parent / "project") as snapshot:
        tree = snapshot.create_tree()
        tree.write_bytes("sum.c", tree.read_bytes("sum.c").replace(b"return total", b"return (result)"))
        recipe = recipe.replace(steps=(counting, *recipe.steps))
        task = replace_task_fields(record, reference=tree.create_patch(), recipe=recipe).task
        with ModelServer(lambda _: RIGHT) as solver, ModelServer(review_patch) as judge:
            settings = Settings(store=tmp_path / "store", sandbox="host", base_url=solver.url, judge_base_url=judge.url)
            assert run_rollouts([TaskRecord(task)], 3, settings, RolloutLimits(), snapshot).figures["rewards"] == {
                "1": 3
            }
    assert all("return (result)" in request.text for request in judge.requests)
    assert not any("return (result)" in request.text for request in solver.requests)
    assert (tmp_path / "count").read_text() == "once\n"


def test_inference_limit_bounds_concurrent_calls(tasks, tmp_path):
    pairs, inside, most, lock = Barrier(2), set(), [], Lock()

    def policy(messages):
        with lock:
            inside.add(id(messages))
            most.append(len(inside))
        pairs.wait(60)
        inside.remove(id(messages))
        return RIGHT

    with ModelServer(policy, delay=0.2) as solver:
        settings = Settings(store=tmp_path, sandbox="host", base_url=solver.url)
        run_rollouts(read_tasks(tasks), 6, settings, RolloutLimits(inference=2, io=1, compile=1))
    assert (max(most), list_exit_causes(tmp_path)) == (2, ["submitted"] * 6)


def test_inference_queue_pauses_deadline():
    gate, deadline, started = Semaphore(0), Deadline(100), time.monotonic()
    Timer(0.3, gate.release).start()
    ConcurrencyLimitedModel(ScriptedModel("Hi"), gate).generate_reply([], deadline=deadline)
    assert deadline.get_remaining_seconds() + time.monotonic() - started > 100


def test_interrupted_rollout_resumes_without_duplicates(tasks, tmp_path):
    count, release = itertools.count(), Event()
    with ModelServer(lambda _: (next(count) < 2 or release.wait()) and RIGHT) as solver:
        arguments = ["rollout", tasks, "--rollouts", "4", "--store", tmp_path, "--base-url", solver.url, *ON_HOST]
        with subprocess.Popen([COMMAND, *arguments, "--json"], stdout=-1, stderr=-1, text=True) as process:
            list(itertools.islice((line for line in process.stderr if "rollout ended" in line), 2))
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate()
        assert (process.returncode, json.loads(output)["message"]) == (3, "The run was cancelled.")
        assert "Traceback" not in errors
        submitted_episodes = {
            path: path.read_bytes() for path, each in Store(tmp_path) if each.result.exit_cause == "submitted"
        }
        release.set()
        _, report = run_cli(*arguments)
        assert (report["done_before"], report["rollouts"], run_cli(*arguments)[1]["rollouts"]) == (2, 2, 0)
    assert list_exit_causes(tmp_path) == ["submitted"] * 4
    assert all(path.read_bytes() == data for path, data in submitted_episodes.items())


def test_rollout_excludes_unreproducible_task(tasks, tmp_path):
    [record] = read_tasks(tasks)
    other = record.task.diagnostics[0].replace(file="a.c", symbol="", fingerprint="", message="")
    with ModelServer() as solver:
        settings = Settings(store=tmp_path, sandbox="host", base_url=solver.url)
        report = run_rollouts([replace_task_fields(record, diagnostics=(other,))], 2, settings, RolloutLimits())
    assert (report.excluded_counts, solver.requests) == ({"task that no longer reproduces": 1}, [])


def test_invalid_api_key_fails_and_rollout_stays_pending(tasks, tmp_path):
    arguments = ["rollout", tasks, "--rollouts", 2, "--store", tmp_path, *ON_HOST]
    with ModelServer(lambda _: HttpResponse(401, {})) as solver:
        status, report = run_cli(*arguments, "--base-url", solver.url)
    assert (status, "requires a key" in report["message"]) == (3, True)
    with ModelServer(lambda _: RIGHT) as solver:
        assert run_cli(*arguments, "--base-url", solver.url)[1]["rollouts"] == 2
    assert run_cli(*arguments)[0] == 2


def test_network_dependent_task_builds_before_each_rollout(tasks, tmp_path):
    """The host has no network to lose, so the first build alone pretends to be offline."""
    [record] = read_tasks(tasks)
    offline = "echo 'curl: (6) Could not resolve host: example.com'; exit 6"
    script = f"echo >> {tmp_path}/builds; if mkdir {tmp_path}/once; then {offline}; fi; {BUILD}"
    recipe = record.task.recipe.replace(steps=(Step(script=script),))
    with (
        replay_task(replace_task_fields(record, recipe=recipe), Settings(sandbox="host")) as prepared,
        prepared.fork_workspace(Deadline(60)) as fork,
    ):
        assert (prepared.needs_network, fork.offline, (tmp_path / "builds").read_text()) == (True, False, "\n" * 3)


def test_rollout_in_docker(tasks, tmp_path, image):
    with ModelServer(lambda _: RIGHT) as solver, ModelServer(review_patch) as judge:
        settings = Settings(store=tmp_path, image=image, base_url=solver.url, judge_base_url=judge.url)
        assert run_rollouts(read_tasks(tasks), 2, settings, RolloutLimits()).figures["rewards"] == {"1": 2}
    assert all(image in trajectory.result.toolchain for _, trajectory in Store(tmp_path))


def test_unavailable_stock_image_falls_back_to_toolchain(tasks, tmp_path, image):
    """The registry is a closed port on loopback."""
    with ModelServer() as closed:
        absent = create_stock_environment(f"{urlsplit(closed.url).netloc}/stock", "/src")
    [record] = read_tasks(tasks)
    recipe = record.task.recipe
    with replay_task(replace_task_fields(record, recipe=recipe.replace(environment=absent)), Settings()) as prepared:
        assert prepared.task.recipe.environment.kind == "toolchain"
    named = recipe.replace(environment=absent.replace(tools=()))
    with pytest.raises(InfrastructureError, match="get the image"):
        run_rollouts(
            [replace_task_fields(record, recipe=named)],
            1,
            Settings(store=tmp_path, base_url=closed.url),
            RolloutLimits(),
        )
