"""Containers that hold a case's source, through Docker's own command line."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from bench.suites import Case

ROOT = "/w"  # the checks of some cases expect this name
COMMAND_SECONDS = 1200
LIFETIME_SECONDS = 4 * 3600


@dataclass(frozen=True)
class Container:
    id: str

    def run_script(self, script: str, input: bytes = b"", *, check: bool = False) -> subprocess.CompletedProcess[bytes]:
        command = ["docker", "exec", "-i", self.id, "timeout", str(COMMAND_SECONDS), "bash", "-c", script]
        return subprocess.run(command, input=input, capture_output=True, check=check)

    def apply_patch(self, patch: bytes) -> bool:
        return self.run_script("git apply --allow-empty --whitespace=nowarn", patch).returncode == 0


@contextmanager
def start_container(case: Case) -> Iterator[Container]:
    network = f"--network={'bridge' if case.needs_network else 'none'}"
    idle = ["docker", "run", "-d", "--rm", network, "-w", ROOT, case.image, "sleep", str(LIFETIME_SECONDS)]
    container = Container(subprocess.check_output(idle, text=True).strip())
    try:
        source = subprocess.check_output(["tar", "-C", case.repo, "-c", "."])
        container.run_script("tar -x --no-same-owner", source, check=True)
        yield container
    finally:
        subprocess.run(["docker", "rm", "-f", container.id], capture_output=True)
