"""Finds the recipes in a repository's workflows, and which jobs can be replayed, without running them."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from compile_fix.errors import InvalidInputError
from compile_fix.records import Environment, Recipe
from compile_fix.registry import LANGUAGES
from compile_fix.source.tree import Tree
from compile_fix.workflow.contexts import Trigger
from compile_fix.workflow.documents import WorkflowSpec, read_document
from compile_fix.workflow.jobs import MatrixJob, list_matrix_jobs
from compile_fix.workflow.matrix import flatten_scalars
from compile_fix.workflow.phases import create_job_recipe

_COMMIT_EVENTS = ("pull_request", "push")
REPAIRABLE_EVENTS = (*_COMMIT_EVENTS, "schedule", "workflow_dispatch")
WORKFLOW_PATH_PATTERN = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
SPECIALIZED_JOB_PATTERN = re.compile(
    r"sanitiz|[atm]san\b|ubsan|valgrind|fuzz|cover|codeql|tidy|analy|lint|cross|mingw|android|wasm|emscripten|qemu"
    r"|\barm|aarch64|riscv|-m32|\bdocs?\b|manpage|release\.ya?ml|bench|bazel|conan|\bdist|sample|example",
    re.IGNORECASE,
)


def discover_workflow_recipes(tree: Tree, environment: Environment) -> Iterator[Recipe]:
    """Yield one recipe for each Linux build job, from its least specialized matrix combination, in that order."""
    ranked_recipes: list[tuple[tuple[int, ...], Recipe]] = []
    for path in filter(WORKFLOW_PATH_PATTERN.fullmatch, tree.files):
        with suppress(InvalidInputError):
            jobs = list_matrix_jobs(tree, path, Trigger())
            linux_jobs = (job for job in jobs if job.is_linux and not job.has_environment)
            for _, group in groupby(linux_jobs, key=lambda matrix_job: matrix_job.job_id):
                matrix_job, *others = sorted(group, key=_get_rank_penalty)
                root = posixpath.normpath(f"{environment.root}/{matrix_job.checkout_options.path}")
                if recipe := create_job_recipe(matrix_job, environment.replace(root=root)):
                    matches = SPECIALIZED_JOB_PATTERN.findall(" ".join([path, *recipe.commands]))
                    penalty = len(matches) + _get_rank_penalty(matrix_job)
                    # A project's main job tends to have the largest matrix.
                    ranked_recipes.append(((penalty, len(recipe.notes), -len(others), len(recipe.steps)), recipe))
    ranked = [recipe for _, recipe in sorted(ranked_recipes, key=lambda pair: pair[0])]
    yield from {tuple(step.script for step in recipe.steps): recipe for recipe in ranked}.values()


def _get_rank_penalty(matrix_job: MatrixJob) -> int:
    description = " ".join([matrix_job.name, *matrix_job.labels, *flatten_scalars(matrix_job.matrix)])
    has_other_compiler = any(language.mentions_non_default_compiler(description) for language in LANGUAGES)
    return len(SPECIALIZED_JOB_PATTERN.findall(description)) + bool(matrix_job.container) + has_other_compiler


@dataclass(frozen=True)
class JobStatus:
    workflow: str  # the file's path
    job: str
    replayable: bool
    reason: str  # why the job cannot be replayed, or what its replay omits
    workflow_name: str = ""  # empty if no run of the workflow can be repaired
    matrix_job: MatrixJob | None = None


def list_job_statuses(tree: Tree) -> Iterator[JobStatus]:
    """Omit reusable workflows, whose jobs appear under their callers, and workflows that only follow other runs."""
    for path in filter(WORKFLOW_PATH_PATTERN.fullmatch, tree.files):
        try:
            spec = read_document(tree, path, WorkflowSpec)
            event = next((event for event in REPAIRABLE_EVENTS if event in spec.events), None)
            if spec.events == ["workflow_call"] or ("workflow_run" in spec.events and event not in _COMMIT_EVENTS):
                continue
            for job in list_matrix_jobs(tree, path, Trigger(event_name=event or "push")):
                if event:
                    yield JobStatus(path, job.name, *_check_job(job), spec.name or path, job)
                else:
                    yield JobStatus(path, job.name, False, f"It runs on none of {', '.join(REPAIRABLE_EVENTS)}.")
        except InvalidInputError as error:
            yield JobStatus(path, "", False, str(error))


def _check_job(job: MatrixJob) -> tuple[bool, str]:
    if job.spec.uses:
        return False, f"It calls the remote workflow {job.spec.uses}."
    if not job.is_linux:
        return False, f"It runs on {', '.join(job.labels)}, so its errors need a Linux job and a substitute toolchain."
    if job.has_environment:
        return False, "It may deploy to an environment."
    try:
        recipe = create_job_recipe(job, Environment(kind="image", root=job.root))
    except InvalidInputError as error:
        return False, str(error)
    if not recipe:
        return False, "No step that builds was recognized. If there is one, set the `build` input."
    return True, " ".join(recipe.notes)
