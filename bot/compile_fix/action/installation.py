"""Writes the action's workflow file into a repository."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from compile_fix.errors import InvalidInputError
from compile_fix.github.pulls import PULLS_SETTING
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.workflow.discovery import list_job_statuses

WORKFLOW_PATH = ".github/workflows/compile-fix.yml"
_RENOVATE_FILE_PATTERN = re.compile(r"(\.github/)?(renovate\.json5?|\.renovaterc(\.json5?)?)")
_NEXT_STEPS = (
    "Replace OWNER in the file with the account that holds compile-fix, and commit it to the default branch.",
    f"Turn on {PULLS_SETTING}.",
    "Add the secret ANTHROPIC_API_KEY, or another model's inputs. Without a model, only proven fixes are published.",
    "Run the workflow once from the Actions tab to check the set-up.",
)
_RENOVATE_STEP = (
    "Add 41898282+github-actions[bot]@users.noreply.github.com to Renovate's gitIgnoredAuthors, "
    "so that it keeps rebasing a repaired branch."
)


@dataclass(frozen=True)
class Installation:
    path: Path
    workflows: list[str]
    runs_on: str
    next_steps: list[str]


def install_workflow(directory: Path, *, overwrite: bool) -> Installation:
    with Snapshot.from_directory(directory) as snapshot:
        tree, path = snapshot.create_tree(), snapshot.root / WORKFLOW_PATH
        if path.is_symlink() or (path.exists() and not overwrite):
            raise InvalidInputError(f"{path} already exists. Pass --force to overwrite it, unless it is a link.")
        jobs = [(status, status.matrix_job) for status in list_job_statuses(tree) if status.matrix_job]
        uses_renovate = any(map(_RENOVATE_FILE_PATTERN.fullmatch, tree.files))
    # A failure on Windows or macOS gets a diagnosis, and the navigator may find a build that no step shows.
    build_jobs = [(status, job) for status, job in jobs if status.replayable or not job.is_linux]
    if not (names := list(dict.fromkeys(status.workflow_name for status, _ in build_jobs or jobs))):
        raise InvalidInputError(f"{path.parent} has no valid workflow that runs on pushes or pull requests.")
    labels = (label for _, job in build_jobs for label in job.labels)
    counts = Counter(label for label in labels if re.fullmatch(r"ubuntu-(latest|\d\d\.\d\d(-arm)?)", label))
    runs_on = counts.most_common(1)[0][0] if counts else "ubuntu-latest"
    path.write_text(render_workflow(names, runs_on), encoding="utf-8")
    return Installation(path, names, runs_on, [*_NEXT_STEPS, *[_RENOVATE_STEP] * uses_renovate])


def render_workflow(workflow_names: Iterable[str], runs_on: str) -> str:
    template = (files(__package__) / "templates/workflow.yml").read_text(encoding="utf-8")
    return template.replace("%runner", runs_on).replace("%workflows", ", ".join(map(_quote_name, workflow_names)))


def _quote_name(name: str) -> str:
    """Escape the characters of GitHub's filter patterns, then quote the result for YAML."""
    pattern = re.sub(r"[\\*?+\[\]!]", r"\\\g<0>", " ".join(name.splitlines()))
    return "'" + pattern.replace("'", "''") + "'"
