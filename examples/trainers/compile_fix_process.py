"""Runs `compile-fix episode` for a trainer. Like the adapters, it does not import compile-fix or need its Python."""

import asyncio
import json
import os
import warnings
from collections.abc import Sequence


async def run_episode(command: Sequence[str], tasks: str, index: int, base_url: str, api_key: str = "") -> dict:
    """Return the episode's report. `command` is the path of compile-fix, `episode`, and any further options."""
    arguments = [*command, tasks, "--index", str(index), "--base-url", base_url, "--json"]
    env = os.environ | {"COMPILE_FIX_POLICY_API_KEY": api_key}
    process = await asyncio.create_subprocess_exec(*arguments, stdout=asyncio.subprocess.PIPE, env=env)
    try:
        output, _ = await process.communicate()
    except asyncio.CancelledError:
        process.terminate()
        raise
    report = json.loads(output)
    if process.returncode == 2:
        raise ValueError(report["message"])
    if process.returncode:  # one task that cannot run must not end a long training run
        warnings.warn(f"Task {index} of {tasks} cannot run: {report['message']}", stacklevel=1)
        return report | {"reward": 0.0, "route": "masked", "exit_cause": "sandbox_fault", "turns": []}
    return report
