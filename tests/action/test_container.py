"""The action's image, run as the runner runs it, building in sibling containers."""

import os
import subprocess

import pytest

from compile_fix import sandbox
from tests.support import run_git
from tests.support.github import Job, create_job_log
from tests.support.github.action import ERROR, create_run_event
from tests.support.github.container import build_action_image, run_container, run_docker

RUNNER_UID = 1001


@pytest.fixture
def action_image(image):
    with build_action_image() as name:
        yield name


def test_the_container_repairs_a_build_with_the_runners_own_toolchain(bot, action_image):
    os.chown(bot.workspace, RUNNER_UID, RUNNER_UID)
    host_release = sandbox.get_engine_platform()[0]
    run = bot.push_failing_commit(jobs=[Job(log=create_job_log(ERROR, image=host_release))])
    result = run_container(bot, action_image, create_run_event(run), image="")
    [pull] = bot.github.bot_pulls
    assert (result.status, result.outcome) == (0, "fixed") and "own toolchain" in pull["body"]
    assert {path.stat().st_uid for path in bot.workspace.rglob("*")} == {RUNNER_UID}
    run_git(bot.directory, "clone", "-q", "--branch", pull["head"]["ref"], bot.github.bare, "fixed")
    subprocess.run(["make", "-C", bot.directory / "fixed"], check=True)


def test_a_temporary_directory_of_the_container_can_be_mounted(action_image, image):
    script = f"""
import pathlib, tempfile
from compile_fix.sandbox.container import ContainerFactory
directory = pathlib.Path(tempfile.mkdtemp())
(directory / "main.c").touch()
factory = ContainerFactory("{image}", "", "/src", 60)
assert factory.mount_source(directory)
sandbox = factory.start_sandbox(offline=True)
print(sandbox.run_script("ls", [], env={{}}, timeout=30).output, end="")
sandbox.close()
"""
    options = ["--rm", "--volume=/var/run/docker.sock:/var/run/docker.sock", "--entrypoint=python"]
    assert run_docker("run", *options, action_image, "-c", script).stdout == b"main.c\n"
