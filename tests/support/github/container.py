"""Builds the action's image, and runs it as the runner does."""

import os
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.conftest import require
from tests.support import ROOT

BASE = f"compile-fix-base:{sys.version_info.major}.{sys.version_info.minor}-trixie"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def run_docker(*arguments):
    return subprocess.run(["docker", *map(str, arguments)], stdout=subprocess.PIPE, check=True)


def build_base_image(archive):
    """Build a substitute for the official Python image from Debian, this interpreter and this machine's CAs."""
    require(shutil.which("mmdebstrap"), "needs mmdebstrap to build a base image")
    prefix = Path(sys.base_prefix).resolve()
    require(prefix != Path("/usr"), "needs a Python with its own installation directory to copy into the base image")
    options = [
        "--include=git,ca-certificates,libffi8,libsqlite3-0",
        f"--customize-hook=upload {CERTIFICATES} {CERTIFICATES}",
        f'--customize-hook=mkdir -p "$1{prefix}"',
        f"--customize-hook=sync-in {prefix} {prefix}",
    ]
    subprocess.run(["mmdebstrap", "--quiet", "--variant=apt", *options, "trixie", archive], check=True)
    environment = f"ENV PATH={prefix}/bin:/usr/sbin:/usr/bin PIP_CERT={CERTIFICATES} SSL_CERT_FILE={CERTIFICATES}"
    run_docker("import", "--change", environment, archive, BASE)


@contextmanager
def build_action_image():
    if not run_docker("images", "--quiet", BASE).stdout:
        with TemporaryDirectory() as directory:
            build_base_image(Path(directory, "base.tar"))
    name = f"compile-fix-action:{uuid.uuid4().hex[:8]}"
    run_docker("build", "--quiet", "--build-arg", f"BASE={BASE}", "--tag", name, ROOT)
    try:
        yield name
    finally:
        run_docker("rmi", "--no-prune", name)


def run_container(bot, image, event, /, **inputs):
    env = bot.create_environment(event, inputs) | {"GITHUB_ACTIONS": "true", "CI": "true", "HOME": "/github/home"}
    env = {name: value.replace(str(bot.directory), "/github") for name, value in env.items()}
    mounts = [f"{bot.directory / name}:/github/{name}" for name in ("workspace", "event.json", "output", "summary")]
    options = [f"--volume={mount}" for mount in (*mounts, "/var/run/docker.sock:/var/run/docker.sock")]
    options += [f"--env={name}" for name in env]
    command = ["docker", "run", "--rm", "--network=host", "--workdir=/github/workspace", *options, image]
    process = subprocess.run(command, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return bot.read_result(process.returncode, process.stdout)
