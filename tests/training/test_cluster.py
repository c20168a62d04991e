"""Rollouts on a real Ray cluster of two nodes on loopback."""

import importlib.util
import itertools
import json
import os
import signal
import subprocess
import time
from threading import Event
from urllib.parse import urlsplit

import pytest

from compile_fix.errors import CompileFixError
from compile_fix.settings import Settings
from compile_fix.training.cluster import create_ray_executor
from compile_fix.training.runner import RolloutLimits
from compile_fix.trajectory.store import Store
from tests.conftest import require
from tests.support import COMMAND, write_files
from tests.support.episodes import ON_HOST, RIGHT, create_broken_project, export_tasks, synthesize_tasks
from tests.support.models import ModelServer


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    require(importlib.util.find_spec("ray"), "needs the extra `ray`")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray from looking up an outward address
    # Without this file Ray asks the clouds' metadata services where it runs, even with its statistics off.
    monkeypatch.setenv("HOME", str(write_files(tmp_path / "home", {"ray_bootstrap_config.yaml": "{}"})))
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80 * 2**20}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    yield cluster
    cluster.shutdown()


def list_workers(cluster):
    """The processes of this cluster that are running a group."""
    import psutil

    raylets = [psutil.Process(node.all_processes["raylet"][0].process.pid) for node in cluster.list_all_nodes()]
    return [
        child.pid for raylet in raylets for child in raylet.children() if "ray::_run_on_worker" in child.cmdline()[:1]
    ]


def test_rollout_retries_after_worker_is_killed(cluster, tmp_path):
    tasks = export_tasks(tmp_path, create_broken_project(tmp_path / "one"), create_broken_project(tmp_path / "two"))
    store, count, killed = tmp_path / "store", itertools.count(), Event()
    with ModelServer(lambda _: (next(count) < 1 or killed.wait()) and RIGHT) as solver:
        options = ["--rollouts", "3", "--store", store, "--base-url", solver.url, "--ray", cluster.address, "--json"]
        with subprocess.Popen([COMMAND, "rollout", tasks, *options, *ON_HOST], stdout=-1, stderr=-1) as process:
            for _ in range(3000):
                if process.poll() is not None or (len(solver.requests) == 6 and list(store.glob("*.json"))):
                    break
                time.sleep(0.1)
            workers, early = list_workers(cluster), {path: path.read_bytes() for path in store.glob("*.json")}
            for worker in workers:
                os.kill(worker, signal.SIGKILL)
            killed.set()
            output, errors = process.communicate(timeout=180)
    assert (process.returncode, len(workers), errors.count(b"lost a worker:")) == (0, 2, 2), errors
    assert json.loads(output)["exit_causes"] == {"submitted": 6}
    assert len(solver.requests) == 6 + 5, "only the rollouts that had not ended were run again"
    assert len({(episode.facts.rollout.group, episode.facts.rollout.index) for _, episode in Store(store)}) == 6
    assert all(path.read_bytes() == data for path, data in early.items())


def test_synthesize_on_ray(cluster, tmp_path):
    assert synthesize_tasks(tmp_path, "--ray", cluster.address)["tasks"] == 3


def test_unreachable_or_invalid_ray_address_raises():
    require(importlib.util.find_spec("ray"), "needs the extra `ray`")
    with ModelServer() as closed:
        pass
    for address, words in ((urlsplit(closed.url).netloc, "No Ray cluster"), ("nonsense", "HOST:PORT")):
        with pytest.raises(CompileFixError, match=words), create_ray_executor(address, 8, Settings(), RolloutLimits()):
            pass
