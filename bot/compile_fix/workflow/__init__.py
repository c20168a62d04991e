"""Replays a job from its workflow file."""

from compile_fix.workflow.compilers import find_other_compiler_jobs, list_compiler_packages
from compile_fix.workflow.contexts import Trigger
from compile_fix.workflow.discovery import discover_workflow_recipes
from compile_fix.workflow.jobs import MatrixJob, find_matrix_job, list_matrix_jobs
from compile_fix.workflow.phases import create_job_recipe

__all__ = [
    "MatrixJob",
    "Trigger",
    "create_job_recipe",
    "discover_workflow_recipes",
    "find_matrix_job",
    "find_other_compiler_jobs",
    "list_compiler_packages",
    "list_matrix_jobs",
]
