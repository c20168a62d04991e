"""Downloads an action and runs its JavaScript in a sandbox, without a token, or loads its substitute."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from compile_fix.errors import InvalidInputError
from compile_fix.records import Step
from compile_fix.sandbox.protocol import CommandResult
from compile_fix.workflow import documents
from compile_fix.workflow.documents import ActionSpec, RunsSpec
from compile_fix.workflow.exports import StepRunner
from compile_fix.workflow.values import to_text

MAX_ACTION_SECONDS = 600
MAX_REASON_CHARACTERS = 200

_DOWNLOAD_SCRIPT = """git init -q {directory}
cd {directory}
GIT_TERMINAL_PROMPT=0 git fetch -q --depth=1 {url} {commit}
git checkout -q FETCH_HEAD"""
# The runner has its own Node.js, so the version that an earlier step put on PATH is the last choice.
_NODE_SCRIPT = """node=$(ls "$RUNNER_TOOL_CACHE"/node/{major}.*/*/bin/node 2>/dev/null | tail -n 1)
[ -n "$node" ] || node=$(PATH=/usr/local/bin:/usr/bin:$PATH; command -v node) ||
    {{ echo Node.js is not installed; exit 1; }}
mkdir -p "$RUNNER_TOOL_CACHE"
for file in "$GITHUB_ENV" "$GITHUB_PATH" "$GITHUB_OUTPUT" "$GITHUB_STEP_SUMMARY"; do : >"$file"; done
timeout {timeout} env {inputs} "$node" {main}"""
_LINK_SCRIPT = """
directory=$(sed -n {line}p "$GITHUB_PATH")
[ -e {path} ] || [ ! -d "$directory" ] || {{ mkdir -p {parent} && ln -s "$directory" {path}; }}"""


class ActionError(Exception):
    """An action cannot be downloaded, or fails in the sandbox."""


def download_action(
    uses: str, commit: str, server_url: str, temp: str, run_step: StepRunner
) -> tuple[ActionSpec, str, Step]:
    """Download the action `uses` at `commit` into the scratch sandbox of `run_step`, and read its metadata.

    Return the metadata, the directory of action.yml, and the step that downloads it.
    """
    owner, repository, *subdirectories = uses.partition("@")[0].split("/")
    checkout_directory = f"{temp}/_actions/{commit}"
    script = _DOWNLOAD_SCRIPT.format(
        directory=shlex.quote(checkout_directory), url=shlex.quote(f"{server_url}/{owner}/{repository}"), commit=commit
    )
    step = Step(name=f"Download {owner}/{repository}", script=script)
    raise_if_failed(run_step(step))
    directory = posixpath.join(checkout_directory, *subdirectories)
    metadata = run_step(Step(script="cat action.yml 2>/dev/null || cat action.yaml", directory=directory))
    raise_if_failed(metadata)
    try:
        return documents.parse_document(metadata.output.encode(), uses, ActionSpec), directory, step
    except InvalidInputError as error:
        raise ActionError(str(error)) from None


def create_node_script(runs: RunsSpec, directory: str, inputs: Mapping[str, str]) -> str:
    """Return the script that runs `runs.main`. Inputs go through `env`, since sh drops names that have a hyphen."""
    return _NODE_SCRIPT.format(
        major=shlex.quote(runs.using.removeprefix("node")),
        timeout=MAX_ACTION_SECONDS,
        inputs=shlex.join(f"INPUT_{name.replace(' ', '_').upper()}={value}" for name, value in inputs.items()),
        main=shlex.quote(posixpath.join(directory, runs.main)),
    )


def create_link_script(recorded_path: Sequence[str]) -> str:
    """Return commands that link each directory of `recorded_path` to the one that a later run of the action exports.

    Later steps have the recorded PATH, but an action may choose a random directory or a newer version.
    """
    return "".join(
        _LINK_SCRIPT.format(path=shlex.quote(path), parent=shlex.quote(posixpath.dirname(path) or "."), line=line)
        for line, path in enumerate(reversed(recorded_path), start=1)
    )


def raise_if_failed(result: CommandResult) -> None:
    if result.status:
        lines = result.output.strip().splitlines() or [f"exit status {result.status}"]
        errors = [line for line in lines if line.startswith(("::error", "fatal: "))]
        raise ActionError((errors[0] if errors else lines[-1]).removeprefix("::error::")[:MAX_REASON_CHARACTERS])


class Substitute(ActionSpec):
    fallback: bool = False  # used only if the real action cannot run


@cache
def load_substitutes() -> dict[str, Substitute]:
    """Return the substitutes by the lowercase name of the action that each replaces."""
    path = files(__package__) / "action_substitutes.yml"
    entries = documents.load_yaml(path.read_bytes(), path.name)
    return {name: Substitute.model_validate(action) for action in entries for name in action["for"]}


def get_version_suffix(version: Any) -> str:
    """Return the suffix of a versioned package name: "-17" for llvm-17.0.6, and "" for latest."""
    return f"-{major[0]}" if (major := re.search(r"\d+", to_text(version))) else ""


def join_arguments(array: Any) -> str:
    """Convert a JavaScript array of strings, an input of lukka/run-cmake, to shell arguments."""
    items = (item for _, item in re.findall(r"""(['"`])(.*?)\1""", to_text(array)))
    return re.sub(r"\$\[env\.(\w+)\]", r"${\1}", " ".join(items))


SUBSTITUTE_FUNCTIONS = {"versionsuffix": get_version_suffix, "joinarguments": join_arguments}
