"""Determines which compiler each job of a matrix uses."""

from collections.abc import Sequence
from contextlib import suppress

from compile_fix.errors import InvalidInputError
from compile_fix.records import Environment
from compile_fix.registry import LANGUAGES
from compile_fix.workflow.jobs import MatrixJob
from compile_fix.workflow.matrix import flatten_scalars
from compile_fix.workflow.steps import JobEvaluator


def get_job_compiler(matrix_job: MatrixJob) -> str:
    """Return the name of the compiler that the job's steps, variables or matrix values select."""
    step_texts: list[str] = []
    with suppress(InvalidInputError):
        entries = JobEvaluator(matrix_job, Environment(kind="image", root=matrix_job.root)).entries
        step_texts = ["\n".join([*map("=".join, entry.step.env.items()), entry.step.script]) for entry in entries]
    matrix_values = flatten_scalars(matrix_job.matrix)
    compilers = (language.find_selected_compiler(step_texts, matrix_values) for language in LANGUAGES)
    return next(filter(None, compilers), "")


def list_compiler_packages(matrix_job: MatrixJob) -> list[str]:
    """Return the system packages that provide the job's compiler in a stock image."""
    compiler = get_job_compiler(matrix_job)
    return [package for language in LANGUAGES for package in language.get_compiler_packages(compiler)]


def find_other_compiler_jobs(candidates: Sequence[MatrixJob], matrix_job: MatrixJob) -> list[MatrixJob]:
    """Return, for each other Linux toolchain in the matrix, the job whose values are closest to `matrix_job`."""

    def get_toolchain_key(job: MatrixJob) -> tuple[object, ...]:
        return job.is_linux, get_job_compiler(job), job.container or job.labels

    def count_differences(job: MatrixJob) -> int:
        return sum(job.matrix.get(key) != value for key, value in matrix_job.matrix.items())

    job_by_toolchain = {get_toolchain_key(matrix_job): matrix_job}
    linux_jobs = (job for job in candidates if job.job_id == matrix_job.job_id and job.is_linux)
    for job in sorted(linux_jobs, key=count_differences):
        job_by_toolchain.setdefault(get_toolchain_key(job), job)
    return list(job_by_toolchain.values())[1:]
