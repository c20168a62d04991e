"""The contexts of expressions, and a job's default environment variables."""

import hashlib
import posixpath
import re
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from pydantic import Field

from compile_fix.analysis.substitutes import find_platform
from compile_fix.records import Record
from compile_fix.sandbox.installations import TOOL_CACHE_DIRECTORY
from compile_fix.source.tree import Tree
from compile_fix.workflow.expressions import ExpressionScope
from compile_fix.workflow.functions import FUNCTIONS
from compile_fix.workflow.values import is_scalar, to_text

DEFAULT_TEMP_DIRECTORY = "/tmp"  # exists in every sandbox, so a recorded step can always write its files


class Trigger(Record):
    """The run to replay, with the field names of the `github` context."""

    repository: str = "owner/project"
    sha: str = ""
    ref: str = "refs/heads/main"
    event_name: str = "push"
    head_ref: str = ""
    base_ref: str = ""
    actor: str = ""
    run_id: str = "1"
    run_number: str = "1"
    server_url: str = "https://github.com"
    event: dict[str, Any] = Field(default_factory=dict)


def create_run_scope(tree: Tree, trigger: Trigger) -> ExpressionScope:
    """The `secrets`, `vars` and `needs` contexts are empty."""
    github = trigger.model_dump() | {
        "repository_owner": trigger.repository.partition("/")[0],
        "ref_name": trigger.ref.split("/", 2)[-1],
        "ref_type": "tag" if trigger.ref.startswith("refs/tags/") else "branch",
        "run_attempt": "1",
    }
    empty_contexts = ("env", "inputs", "matrix", "needs", "runner", "secrets", "steps", "strategy", "vars")
    contexts: dict[str, Any] = {name: {} for name in empty_contexts} | {"github": github, "job": {"status": "success"}}
    return ExpressionScope(contexts, FUNCTIONS | {"hashfiles": partial(hash_files, tree)})


def add_runner_context(
    scope: ExpressionScope, labels: tuple[str, ...], workspace: str, temp: str = DEFAULT_TEMP_DIRECTORY
) -> ExpressionScope:
    """Add the `runner` context, and the fields of `github` that depend on the runner."""
    label_text = " ".join(labels).lower()
    runner = {
        "os": find_platform(label_text) or "Linux",
        "arch": "ARM64" if re.search(r"\barm|aarch64", label_text) else "X64",
        "environment": "self-hosted" if "self-hosted" in labels else "github-hosted",
        "workspace": posixpath.dirname(workspace),
        "temp": temp,
        "tool_cache": TOOL_CACHE_DIRECTORY,
    }
    files = {name: f"{temp}/github_{name}" for name in ("env", "path", "output", "step_summary")}
    return scope.add_contexts(runner=runner, github=scope.contexts["github"] | files | {"workspace": workspace})


def get_step_variables(scope: ExpressionScope) -> dict[str, str]:
    """A workflow can override `CI`, but no `GITHUB_*` or `RUNNER_*` variable of the runner."""
    values = {f"{name}_{key}": value for name in ("github", "runner") for key, value in scope.contexts[name].items()}
    variables = {name.upper(): to_text(value) for name, value in values.items() if is_scalar(value)}
    # The runner's image lets pip install outside a virtual environment, and jobs rely on it.
    defaults = {"CI": "true", "PIP_BREAK_SYSTEM_PACKAGES": "1"}
    return {**defaults, **scope.contexts["env"], **variables, "GITHUB_ACTIONS": "true"}


def hash_files(tree: Tree, pattern: Any, *other_patterns: Any) -> str:
    selected_paths: set[str] = set()
    for glob in map(to_text, (pattern, *other_patterns)):
        pattern_path = PurePosixPath(glob.removeprefix("!"))
        variants = pattern_path, pattern_path / "**"  # a directory matches all of its files
        matches = {path for path in tree.files if any(map(PurePosixPath(path).full_match, variants))}
        selected_paths = selected_paths - matches if glob.startswith("!") else selected_paths | matches
    digests = b"".join(hashlib.sha256(tree.read_bytes(path)).digest() for path in sorted(selected_paths))
    return hashlib.sha256(digests).hexdigest() if selected_paths else ""
