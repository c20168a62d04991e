import os
import subprocess
import time
import uuid

import pytest

from tests.support import COMMAND, create_repository


def wait_until(condition):
    end_time = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < end_time
        time.sleep(0.1)


@pytest.mark.parametrize("sandbox", ["host", "docker"])
def test_sigkill_leaves_no_build_and_no_copy_of_the_source(tmp_path, request, sandbox):
    def is_build_running():
        return subprocess.run(["pgrep", "-f", f"^sleep {duration}"], capture_output=True).returncode == 0

    duration = f"600.{uuid.uuid4().int % 10**9}"
    options = ["--image", request.getfixturevalue("image")] if sandbox == "docker" else ["--sandbox", "host"]
    repo = create_repository(tmp_path / "repo", {"main.c": ""})
    (temporary := tmp_path / "temporary").mkdir()
    command = [COMMAND, "fix", repo, "--build", f"sleep {duration}", *options]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}, stderr=subprocess.DEVNULL) as process:
        wait_until(is_build_running)
        assert any(temporary.iterdir())
        process.kill()
    wait_until(lambda: not is_build_running() and not any(temporary.iterdir()))
