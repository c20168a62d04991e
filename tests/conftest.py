import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from compile_fix.judge import judge
from tests.support import IMAGE, SHARED

OPTIONAL_TOOL_PATTERN = re.compile(
    r"\b(?:clang|lld|cmake|ninja|meson|autoreconf|pkg-config|dpkg-query|pgrep|npm|tsc|go|cargo|javac)\b"
)

# mypy and uv are installed beside the interpreter.
os.environ["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def require(present, reason):
    """Skips on a developer's machine. CI provides everything, so there a missing part is a failure."""
    if not present:
        (pytest.fail if os.environ.get("REQUIRE_ALL") else pytest.skip)(reason)


def require_tools(*commands):
    """The programs that these commands name and a machine with only gcc and Make lacks."""
    for name in OPTIONAL_TOOL_PATTERN.findall(" ".join(commands)):
        require(shutil.which(name), f"needs {name}")


@pytest.fixture(scope="session")
def image():
    """The name of a build image on a running engine."""
    has_image = subprocess.run(f"docker image inspect {IMAGE}", shell=True, capture_output=True).returncode == 0
    require(has_image, f"needs a Docker engine with the image {IMAGE}; bench/engine provides both")
    return IMAGE


@pytest.fixture(scope="session")
def shared():
    if os.environ.get("GITHUB_ACTIONS") and not SHARED.is_dir():
        pytest.skip("../shared is not part of the repository")
    require(SHARED.is_dir(), "needs ../shared, which holds other people's data")
    return SHARED


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """No test sees the developer's keys or writes to their store."""
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(Path(tmp_path_factory.mktemp("data"))))
    monkeypatch.setattr(judge, "MIN_BUILD_SECONDS_FOR_PREFETCH", math.inf)  # a busy machine must not add model calls
