import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import COMMAND, ROOT, create_repository, run_cli, run_git, write_files
from tests.support.models import HttpResponse, ModelServer
from tests.support.projects import ACCEPT, GREEN, MISSING_INCLUDE, NEW_PARAMETER, RIGHT_EDIT

HOST = ("--sandbox", "host")
KEYS = {"outcome", "message", "break_cause", "exit_cause", "reward", "trajectory", "seconds", "tokens", "cost_usd"}


@pytest.fixture
def broken(tmp_path):
    return create_repository(tmp_path / "a project", MISSING_INCLUDE)


@pytest.fixture
def no_engine(tmp_path):
    return os.environ | {"DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}


def test_fix_then_judge_then_apply(broken, tmp_path, image):
    patch = tmp_path / "fix.patch"
    status, result = run_cli("fix", broken, "--image", image, "--output", patch)
    assert (status, result["outcome"], run_git(broken, "status", "--porcelain", "--ignored")) == (0, "fixed", "")
    assert result.keys() >= KEYS
    status, verdict = run_cli("judge", broken, "--patch", patch, "--reference", patch, *HOST)
    assert (status, verdict["compiles"], verdict["accepted"], verdict["reward"]) == (0, True, True, 1)
    assert run_cli("fix", broken, "--apply", *HOST)[0] == 0
    assert run_cli("fix", broken, *HOST)[1]["outcome"] == "already_builds"


def test_a_model_behind_a_base_url(tmp_path):
    with ModelServer(RIGHT_EDIT, ACCEPT) as server:
        status, result = run_cli(
            "fix", create_repository(tmp_path, GREEN, NEW_PARAMETER), "--base-url", server.url, *HOST
        )
    assert (status, result["reward"], result["model_calls"]) == (0, 1, 2)


def test_a_wrong_key_is_one_sentence_and_is_not_stored(tmp_path):
    key = "local-key-0123456789"
    with ModelServer(HttpResponse(401, {"error": {"message": f"Incorrect API key {key}"}})) as server:
        repo = create_repository(tmp_path, GREEN, NEW_PARAMETER)
        status, result = run_cli("fix", repo, "--base-url", server.url, *HOST, env=os.environ | {"OPENAI_API_KEY": key})
    assert (status, result["outcome"], result["exit_cause"]) == (3, "error", "provider_fault")
    assert key not in result["message"] + Path(result["trajectory"]).read_text()


def test_without_an_engine_the_build_runs_only_with_sandbox_host(broken, tmp_path, no_engine):
    marker = tmp_path / "marker"
    status, result = run_cli("fix", broken, "--build", f"touch {marker}", env=no_engine)
    assert (status, "--sandbox host" in result["message"], marker.exists()) == (3, True, False)
    assert run_cli("fix", broken, *HOST, env=no_engine)[1]["outcome"] == "fixed"
    status, result = run_cli("fix", broken, "--image", "any", env=no_engine)
    assert (status, result["message"]) == (3, "No Docker engine answers; start one, or set DOCKER_HOST.")


def test_a_failed_review_is_reported_and_its_patch_is_only_suggested(tmp_path):
    repo, patch = create_repository(tmp_path / "repo", GREEN, NEW_PARAMETER), tmp_path / "fix.patch"
    with ModelServer(RIGHT_EDIT, lambda _: HttpResponse(401, {"error": {"message": "no key"}})) as server:
        status, result = run_cli("fix", repo, "--base-url", server.url, "--output", patch, *HOST)
    assert (status, result["outcome"], result["review"]["accepted"], patch.exists()) == (1, "rejected", None, False)
    assert "requires a key" in result["review"]["reason"]
    assert "+    return area(3, 3)" in result["suggestion"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["absent"], "not a directory"),
        (["--timeout", "-1"], "--timeout"),
        (["--colour"], "No such option"),
        (["--output", "absent/fix.patch"], "--output"),
        (HOST, "Specify the build command with --build"),
    ],
)
def test_bad_input(tmp_path, arguments, expected_message):
    status, result = run_cli("fix", *arguments, cwd=tmp_path)
    assert (status, result["outcome"]) == (2, "error")
    assert expected_message in result["message"]
    assert result.keys() >= KEYS


def test_a_patch_that_does_not_apply(broken, tmp_path):
    write_files(tmp_path, {"stale.patch": "--- a/size.c\n+++ b/size.c\n@@ -1 +1 @@\n-gone\n+new\n"})
    status, verdict = run_cli("judge", broken, "--patch", tmp_path / "stale.patch", *HOST)
    assert (status, verdict["accepted"]) == (2, False)
    assert "does not apply" in verdict["reasons"][0]


def test_an_ignored_file_that_the_build_needs_is_named(tmp_path):
    repo = create_repository(tmp_path, {".gitignore": "local.h\n", "local.h": "", "a.c": '#include "local.h"\n'})
    assert "local.h is ignored by git" in run_cli("fix", repo, "--build", "cc -c a.c", *HOST)[1]["message"]


def test_a_build_that_hangs(broken):
    status, result = run_cli("fix", broken, "--build", "sleep 600", "--timeout", "3", *HOST)
    assert (status, result["exit_cause"]) == (3, "system_timeout")


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_trajectory_and_no_container(broken, image, interrupt):
    tag = f"compile-fix-interrupted:{os.getpid()}"
    subprocess.run(["docker", "build", "-qt", tag, "-"], input=f"FROM {image}\nLABEL test={tag}".encode(), check=True)
    command = [COMMAND, "fix", broken, "--image", tag, "--build", "sleep 600", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "building" in process.stderr.readline()
        process.send_signal(interrupt)
        result = json.loads(process.communicate()[0])
    left = subprocess.check_output(["docker", "ps", "-aq", f"--filter=label=test={tag}"])
    subprocess.run(["docker", "rmi", tag], check=True)
    assert (result["exit_cause"], left) == ("cancelled", b"")
    assert "cancelled" in Path(result["trajectory"]).read_text()


def test_the_demo(no_engine):
    command = [COMMAND, "fix", ROOT / "examples/wordcount", *HOST]
    completed_process = subprocess.run(command, capture_output=True, text=True, env=no_engine)
    assert "+#include <ctype.h>" in completed_process.stdout
    assert '+#include "words.h"' in completed_process.stdout


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    assert {f"compile_fix/prompts/{path.name}" for path in (ROOT / "prompts").iterdir()} <= packed
    assert "compile_fix/workspace/shim.sh" in packed
