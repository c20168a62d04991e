"""Expands a workflow into one `MatrixJob` for each job name that the API can report."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from glob import escape
from typing import Any, NamedTuple

from compile_fix.errors import InvalidInputError
from compile_fix.source.tree import Tree
from compile_fix.workflow.contexts import Trigger, add_runner_context, create_run_scope
from compile_fix.workflow.documents import JobSpec, WorkflowSpec, read_document
from compile_fix.workflow.expressions import EMBEDDED_EXPRESSION_PATTERN, ExpressionScope
from compile_fix.workflow.functions import ExpressionError
from compile_fix.workflow.matrix import Combination, expand_matrix, flatten_scalars
from compile_fix.workflow.values import get_item, to_text

MAX_NAME_CHARACTERS = 100
UNKNOWN = "\0"  # placeholder for a part of a name that is only known at run time
RUNTIME_CONTEXT_PATTERN = re.compile(r"\b(needs|vars|inputs|github\.event)\.")
_DEFAULT_BY_INPUT_TYPE = {"boolean": False, "number": 0}


class CheckoutOptions(NamedTuple):
    path: str = "."  # in the workspace
    submodules: bool = False
    lfs: bool = False
    private_checkouts: tuple[tuple[str, str], ...] = ()  # the name and ref of other repositories that need credentials


@dataclass(frozen=True)
class MatrixJob:
    """One job, with one combination of its matrix."""

    name: str
    job_id: str  # the key under `jobs`
    matrix: dict[str, Any]
    labels: tuple[str, ...]
    container: str
    has_environment: bool
    checkout_options: CheckoutOptions
    patterns: tuple[str, ...] = field(repr=False)  # the names that the API may report, with UNKNOWN placeholders
    tree: Tree = field(repr=False)
    workflow: WorkflowSpec = field(repr=False)
    spec: JobSpec = field(repr=False)
    scope: ExpressionScope = field(repr=False)

    @property
    def is_linux(self) -> bool:
        return bool(self.scope.contexts["runner"]["os"] == "Linux")

    @property
    def root(self) -> str:
        """The absolute path of the source in CI."""
        return posixpath.normpath(f"{self.scope.contexts['github']['workspace']}/{self.checkout_options.path}")


def list_matrix_jobs(tree: Tree, path: str, trigger: Trigger) -> list[MatrixJob]:
    """Return the jobs of the workflow at `path`, and of the local workflows that it calls."""
    return list(_expand_workflow(tree, (path,), create_run_scope(tree, trigger)))


def find_matrix_job(candidates: Sequence[MatrixJob], name: str) -> MatrixJob | None:
    """Return the job called `name`, or else the one whose matching pattern has the most literal text."""
    matches = [(job, pattern) for job in candidates for pattern in job.patterns if _matches_name(pattern, name)]
    matches.sort(key=lambda match: -len(match[1].replace(UNKNOWN, "")))
    return next((job for job in candidates if job.name == name), matches[0][0] if matches else None)


def _matches_name(pattern: str, name: str) -> bool:
    return _truncate_name(pattern) == name or fnmatchcase(name, escape(pattern).replace(UNKNOWN, "*"))


def _truncate_name(name: str) -> str:
    return name if len(name) <= MAX_NAME_CHARACTERS else f"{name[: MAX_NAME_CHARACTERS - 3]}..."


def _expand_workflow(tree: Tree, paths: tuple[str, ...], scope: ExpressionScope) -> Iterator[MatrixJob]:
    """Expand the last workflow in `paths`. The others are its callers."""
    *callers, path = paths
    if path in callers:
        raise InvalidInputError(f"The workflow {path} calls itself.")
    workflow = read_document(tree, path, WorkflowSpec)
    # Only a dispatched run has inputs. Assume one if the workflow does not run on the trigger's event.
    event = scope.contexts["github"]["event_name"]
    event = "workflow_call" if callers else event if event in workflow.events else "workflow_dispatch"
    declared = get_item(get_item(workflow.on, event), "inputs")
    scope = scope.add_contexts(inputs=apply_input_defaults(declared, scope.contexts["inputs"], scope))
    for job_id, job in workflow.jobs.items():
        combinations = _list_combinations(job, scope)
        for job_index, combination in enumerate(combinations):
            job_scope = scope.add_contexts(
                matrix=combination.values,
                strategy={"job-index": job_index, "job-total": len(combinations)},
                github={"workflow": workflow.name or path} | scope.contexts["github"] | {"job": job_id},
            )
            matrix_job = _create_matrix_job(tree, workflow, job_id, combination, job_scope)
            if job.uses.startswith("./"):
                called = (*paths, posixpath.normpath(job.uses))
                inputs = _expand_if_static(job_scope, job.with_) or {}
                callees = _expand_workflow(tree, called, job_scope.add_contexts(inputs=inputs, matrix={}))
                yield from (_nest_under_caller(matrix_job, callee) for callee in callees)
            else:
                yield matrix_job


def apply_input_defaults(declared: Any, inputs: dict[str, Any], scope: ExpressionScope) -> dict[str, Any]:
    """Return the `inputs` context of a workflow or an action. Input names are case-insensitive."""
    defaults = {}
    for name, spec in declared.items() if isinstance(declared, dict) else ():
        default = get_item(spec, "default")
        defaults[name] = _DEFAULT_BY_INPUT_TYPE.get(to_text(get_item(spec, "type"))) if default is None else default
    return {name.lower(): value for name, value in (scope.expand_mapping(defaults) | inputs).items()}


def _expand_if_static(scope: ExpressionScope, value: Any) -> Any:
    """Return `value` expanded, or None if it depends on a value that is only known at run time."""
    with suppress(ExpressionError):
        return scope.expand_value(value)
    return None


def _list_combinations(job: JobSpec, scope: ExpressionScope) -> list[Combination]:
    if (raw_matrix := get_item(job.strategy, "matrix")) is None:
        return [Combination({}, "")]
    matrix = _expand_if_static(scope, raw_matrix)
    return list(expand_matrix(matrix if isinstance(matrix, dict) else {})) or [Combination({}, UNKNOWN)]


def _create_matrix_job(
    tree: Tree, workflow: WorkflowSpec, job_id: str, combination: Combination, scope: ExpressionScope
) -> MatrixJob:
    job = workflow.jobs[job_id]
    labels = tuple(flatten_scalars(_expand_if_static(scope, job.runs_on)))
    container = _expand_if_static(scope, job.container)
    image = to_text(container.get("image") if isinstance(container, dict) else container).removeprefix("docker://")
    project = scope.contexts["github"]["repository"].rpartition("/")[2]
    scope = add_runner_context(scope, labels, f"{'/__w' if image else '/home/runner/work'}/{project}/{project}")
    name, patterns = _get_job_names(job, job_id, combination, scope)
    return MatrixJob(
        name=_truncate_name(name.replace(UNKNOWN, "")),
        job_id=job_id,
        matrix=combination.values,
        labels=labels,
        container=image,
        has_environment=job.environment is not None,
        checkout_options=_get_checkout_options(workflow, job, scope),
        patterns=patterns,
        tree=tree,
        workflow=workflow,
        spec=job,
        scope=scope,
    )


def _get_job_names(
    job: JobSpec, job_id: str, combination: Combination, scope: ExpressionScope
) -> tuple[str, tuple[str, ...]]:
    """Return the name and its patterns.

    A name that uses the matrix gets no suffix. That is undocumented, so the patterns match with and without one.
    """

    def substitute_expression(match: re.Match[str]) -> str:
        unknown = combination.suffix == UNKNOWN or RUNTIME_CONTEXT_PATTERN.search(match[1])
        return UNKNOWN if unknown else to_text(_expand_if_static(scope, match[0]))

    name = to_text(_expand_if_static(scope, job.name)).strip() or job_id
    pattern = EMBEDDED_EXPRESSION_PATTERN.sub(substitute_expression, job.name).strip() or job_id
    suffix = combination.suffix + (f" / {UNKNOWN}" if "@" in job.uses else "")
    uses_matrix = any("matrix" in expression for expression in EMBEDDED_EXPRESSION_PATTERN.findall(job.name))
    return name if uses_matrix else name + combination.suffix, (pattern + suffix, pattern)


def _nest_under_caller(caller: MatrixJob, callee: MatrixJob) -> MatrixJob:
    patterns = tuple(f"{outer} / {inner}" for outer in caller.patterns for inner in callee.patterns)
    name, job_id = f"{caller.name} / {callee.name}", f"{caller.job_id}/{callee.job_id}"
    return replace(callee, name=name, job_id=job_id, matrix=caller.matrix | callee.matrix, patterns=patterns)


def _get_checkout_options(workflow: WorkflowSpec, job: JobSpec, scope: ExpressionScope) -> CheckoutOptions:
    github, scripts = scope.contexts["github"], "\n".join(step.run for step in job.steps)
    own_checkouts, private_checkouts = [], []
    for step in (step for step in job.steps if step.action == "actions/checkout"):
        with suppress(ExpressionError):
            job_scope = scope.add_contexts(env=scope.expand_strings(workflow.env) | scope.expand_strings(job.env))
            if not job_scope.evaluate_condition(step.if_):
                continue
            inputs = job_scope.expand_strings(step.with_)
            if inputs.get("repository", "") in ("", github["repository"]):
                own_checkouts.append(inputs)
            elif inputs.keys() & {"token", "ssh-key"}:
                private_checkouts.append((inputs["repository"], inputs.get("ref", "")))
    inputs = own_checkouts[0] if own_checkouts else {}
    return CheckoutOptions(
        posixpath.relpath(posixpath.join(github["workspace"], inputs.get("path", "")), github["workspace"]),
        inputs.get("submodules", "").lower() in ("true", "recursive") or "git submodule" in scripts,
        inputs.get("lfs", "").lower() == "true" or "git lfs" in scripts,
        tuple(private_checkouts),
    )
