"""mini-swe-agent with its stock prompts, in a virtual environment of its own. It publishes whatever it ends with."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from threading import Lock

from bench.containers import ROOT, Container, start_container
from bench.solver_result import SolverResult
from bench.suites import Case

REQUIREMENT = "mini-swe-agent==3.1.0"
VENV = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "compile-fix-bench" / REQUIREMENT
TASK = (
    "The project in {root} fails to build with `{build}`. Repair it with the smallest change that does what its "
    "authors meant. Do not silence warnings or errors, and do not commit."
)
QUIET = {"MSWEA_SILENT_STARTUP": "1", "MSWEA_GLOBAL_CONFIG_DIR": str(VENV), "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
_installing = Lock()


def solve_case(case: Case, options: argparse.Namespace) -> SolverResult:
    if not options.base_url:
        raise RuntimeError("mini-swe-agent needs --base-url.")
    driver = [_install_agent(), "-P", Path(__file__).with_name("mini_driver.py")]
    with start_container(case) as container:
        task = TASK.format(root=ROOT, build=case.build)
        start = time.monotonic()
        arguments = [container.id, ROOT, options.model or "default", options.base_url, task]
        printed = subprocess.check_output([*driver, *arguments], env=os.environ | QUIET)
        seconds, ending = time.monotonic() - start, json.loads(printed.splitlines()[-1])
        edited = b"\0".join(_list_changed_files(container) - _list_build_outputs(case))
        script = "git reset -q && git --literal-pathspecs add -f --pathspec-from-file=- --pathspec-file-nul"
        patch = container.run_script(f"{script} && git diff --cached", edited).stdout
    return SolverResult(patch, seconds, ending["status"], ending["calls"], ending["tokens"])


def _install_agent() -> Path:
    with _installing:
        if not (VENV / "bin/mini").exists():
            subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
            subprocess.run([VENV / "bin/python", "-m", "pip", "install", "-q", REQUIREMENT], check=True)
    return VENV / "bin/python"


def _list_changed_files(container: Container) -> set[bytes]:
    """The text files that differ from the commit."""
    rows = container.run_script("git add -A && git diff --cached --numstat --no-renames -z", check=True).stdout.split(
        b"\0"
    )
    return {row.split(b"\t", 2)[2] for row in rows if row and not row.startswith(b"-")}


def _list_build_outputs(case: Case) -> set[bytes]:
    """The agent builds where it edits, so what a build writes has to be told from its patch."""
    assert case.reference
    with start_container(case) as container:
        container.apply_patch(case.reference.read_bytes())
        before = _list_changed_files(container)
        container.run_script(case.build)
        return _list_changed_files(container) - before
