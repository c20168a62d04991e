"""The tests with Harbor itself need HARBOR_VENV, a virtual environment that has it, and Docker Compose."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest

from compile_fix.records import Source, Step, Task
from compile_fix.settings import Settings
from compile_fix.training.harbor_verifier import judge_submission
from tests.support import IMAGE, ROOT, run_cli, write_files
from tests.support.episodes import READ, RIGHT, create_episode, synthesize_tasks

JUDGE_KEY = "judge-key-1234"
# Submits a Makefile that reports, as a compiler error, what the verifier's build can access.
PROBE_SCRIPT = r"""#!/bin/sh
cat >Makefile <<'END'
FOUND = $(shell grep -qs 'judge-key-[0-9]' /proc/*/environ /proc/*/cmdline && echo key; \
    test -r /tests/task.json && echo reference; echo 1 >/logs/verifier/reward.txt && echo reward)
area: ; @echo "main.c:1:1: error: uid $$(id -u | cat - $(wildcard setup-uid) | xargs) reached:$(FOUND)"; false
END
"""


@pytest.fixture(scope="module")
def task_directory(tmp_path_factory):
    """The task whose reference updates the caller."""
    directory = tmp_path_factory.mktemp("harbor")
    synthesize_tasks(directory)
    options = ("--store", directory / "store", "--output", directory / "tasks", "--image", IMAGE, "--no-replay")
    options += ("--python-image", image) if (image := os.environ.get("HARBOR_PYTHON_IMAGE")) else ()
    assert run_cli("export", "harbor", *options)[1]["exported"] == 3
    [path] = (path for path in directory.glob("tasks/*/solution/reference.patch") if "(3, 1)" in path.read_text())
    return path.parents[1]


def test_agent_files_exclude_reference(task_directory):
    agent_files = [task_directory / "instruction.md", *(task_directory / "environment").iterdir()]
    assert not any(b"(3, 1)" in path.read_bytes() for path in agent_files)
    config = tomllib.loads((task_directory / "task.toml").read_text())
    assert (config["verifier"]["environment_mode"], config["artifacts"]) == ("separate", ["/src"])


@pytest.mark.parametrize(
    ("script", "reward"),
    [("sh $0/solution/solve.sh && make", 1), ("touch area", 0), ("printf 'area:\\n\\ttrue\\n' >Makefile", 0.5)],
)
def test_judge_submission_reward(task_directory, tmp_path, script, reward):
    for name in ("source", "submission"):
        with tarfile.open(task_directory / "tests/source.tar") as archive:
            archive.extractall(tmp_path / name)
    write_files(tmp_path / "submission", {"build/probe.c": "int probe;\n"})
    subprocess.run(["sh", "-c", script, task_directory], cwd=tmp_path / "submission", check=True)
    task = Task.model_validate_json((task_directory / "tests/task.json").read_bytes())
    task = task.replace(source=Source(repository=str(tmp_path / "source")))
    assert judge_submission(task, tmp_path / "submission", Settings(sandbox="host")).reward == reward


def test_patched_build_cannot_access_key_reference_or_reward(task_directory, tmp_path, image):
    """Run the verifier in a container, with this interpreter in place of the one that its Dockerfile installs."""
    shutil.copytree(task_directory / "tests", tmp_path / "tests")
    task = Task.model_validate_json((tmp_path / "tests/task.json").read_bytes())
    steps = (Step(script="id -u >setup-uid", phase="setup"), *task.recipe.steps)
    (tmp_path / "tests/task.json").write_text(task.replace(recipe=task.recipe.replace(steps=steps)).model_dump_json())
    write_files(tmp_path, {"probe.sh": PROBE_SCRIPT, "tests/build-variables": "PATH=/usr/bin\0"})
    script = """cp -r /input/tests /tests && mkdir -p /tests/source /src && mkdir -pm 777 /logs/verifier
        tar -xf /tests/source.tar -C /tests/source --no-same-owner && cp -r /tests/source/. /src && cd /src
        sh /input/probe.sh && "$0" -P -m compile_fix.training.harbor_verifier && cat /logs/verifier/reward.*"""
    directories = {sys.base_prefix, sys.prefix, str(ROOT / "bot"), *filter(os.path.isdir, sys.path)}
    options = [f"--volume={path}:{path}:ro" for path in directories] + [f"--volume={tmp_path}:/input:ro"]
    options += ["--rm", "--network=none", f"--env=OPENAI_API_KEY={JUDGE_KEY}"]
    command = ["docker", "run", *options, image, "sh", "-c", script, sys.executable]
    *_, verdict, reward = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    assert json.loads(verdict)["diagnostics"][0]["message"] == "uid 65534 65534 reached:"
    assert json.loads(reward) == {"reward": 0}


@pytest.mark.skipif("HARBOR_VENV" not in os.environ, reason="needs HARBOR_VENV")
def test_harbor_loads_all_tasks(task_directory):
    script = "import sys; from harbor.models.task.task import Task; [Task(path) for path in sys.argv[1:]]"
    python = Path(os.environ["HARBOR_VENV"], "bin/python")
    assert subprocess.run([python, "-c", script, *task_directory.parent.iterdir()]).returncode == 0


@pytest.mark.skipif("HARBOR_VENV" not in os.environ, reason="needs HARBOR_VENV")
def test_harbor_validates_stored_episode(tmp_path):
    command = [Path(os.environ["HARBOR_VENV"], "bin/python"), "-m", "harbor.utils.trajectory_validator"]
    assert subprocess.run([*command, create_episode(tmp_path, READ, RIGHT, scores=[1]).path]).returncode == 0


@pytest.mark.skipif("HARBOR_VENV" not in os.environ, reason="needs HARBOR_VENV")
@pytest.mark.parametrize(("solution", "reward"), [(None, 1), (PROBE_SCRIPT, 0)], ids=["reference", "probe"])
def test_harbor_oracle_reward(task_directory, tmp_path, image, solution, reward):
    task_directory = shutil.copytree(task_directory, tmp_path / task_directory.name)
    if solution:
        (task_directory / "solution/solve.sh").write_text(solution)
    command = [Path(os.environ["HARBOR_VENV"], "bin/harbor"), "run", "--path", task_directory, "--agent", "oracle"]
    command += ["--jobs-dir", tmp_path / "jobs", "--yes"]  # confirms that the judge's variables are passed on
    subprocess.run(command, check=True, env=os.environ | {"HARBOR_TELEMETRY": "off", "OPENAI_API_KEY": JUDGE_KEY})
    [path] = tmp_path.glob("jobs/*/*/result.json")
    result = json.loads(path.read_text())
    assert (result["exception_info"], result["verifier_result"]["rewards"]) == (None, {"reward": reward})
    assert not solution or '"uid 65534 reached:"' in (path.parent / "verifier/test-stdout.txt").read_text()
