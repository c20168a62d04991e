"""Jobs, and logs in the runner's format."""

from dataclasses import dataclass


@dataclass
class Job:
    name: str = "build"
    log: str | None = ""  # None once it has expired
    conclusion: str = "failure"
    labels: tuple = ("ubuntu-latest",)
    steps: tuple = ()  # names; the last one has the job's conclusion


def create_job_log(output, *, script="make", image="ubuntu-24.04", merged=None):
    """`merged` is the head and the base of a pull request's merge."""
    lines = [
        "Current runner version: '2.336.0'",
        *("##[group]Runner Image", f"Image: {image}", "Version: 1", "##[endgroup]"),
        *("##[group]Run actions/checkout@v6", "with:", "  token: ***", "##[endgroup]"),
        "Working directory is '/home/runner/work/widget/widget'",
        *(["HEAD is now at 1234567 Merge {} into {}".format(*merged)] if merged else []),
        *(f"##[group]Run {script}", f"\x1b[36;1m{script}\x1b[0m", "shell: /usr/bin/bash -e {0}", "##[endgroup]"),
        *output.splitlines(),
        "##[error]Process completed with exit code 2.",
        "Post job cleanup.",
    ]
    return "\ufeff" + "".join(f"2026-11-15T11:20:23.2982227Z {line}\n" for line in lines)
