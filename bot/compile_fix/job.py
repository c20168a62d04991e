"""Creates the recipe for a job of the failed run: its environment and its steps."""

import re
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, cached_property

from compile_fix import log, sandbox, workflow
from compile_fix.agent import Session
from compile_fix.errors import InvalidInputError
from compile_fix.github.checkout import Checkout
from compile_fix.github.client import suppress_with_warning
from compile_fix.github.logs import parse_os_release
from compile_fix.github.triage import BuildFailure
from compile_fix.records import Environment, Recipe, Step
from compile_fix.workspace import SetupError, Workspace, choose_environment

LATEST_RELEASE = "ubuntu:26.04"


@dataclass(frozen=True)
class JobReplay:
    session: Session
    checkout: Checkout
    failure: BuildFailure
    hosted: bool  # the action itself runs on a GitHub-hosted runner
    is_local: bool = False  # the source is the user's own checkout

    @cached_property
    def matrix_job(self) -> workflow.MatrixJob | None:
        """The job to replay: the failed one if it ran on Linux, otherwise a Linux job, preferably of its matrix."""
        failed_job = self.checkout.failed_job
        if failed_job is None or failed_job.is_linux:
            return failed_job
        linux_jobs = [job for job in self.checkout.matrix_jobs if job.is_linux and not job.has_environment]
        linux_jobs.sort(key=lambda job: job.job_id != failed_job.job_id)
        return next((job for job in linux_jobs if workflow.create_job_recipe(job, self.choose_environment(job))), None)

    def choose_environment(self, matrix_job: workflow.MatrixJob | None) -> Environment:
        settings, log = self.session.settings, self.failure.log
        is_failed_job = self.failure.is_linux and matrix_job is self.checkout.failed_job
        labels = " ".join(matrix_job.labels if matrix_job else self.failure.job.labels if is_failed_job else ())
        has_same_runner = self.failure.is_linux and (is_failed_job or labels == " ".join(self.failure.job.labels))
        system = (has_same_runner and log.system) or labels
        is_self_hosted = "self-hosted" in labels or (has_same_runner and log.is_self_hosted)
        root = (is_failed_job and log.checkout_directory.startswith("/") and log.checkout_directory) or (
            matrix_job.root if matrix_job else "/src"
        )
        environment = choose_environment(
            settings.replace(image=settings.image or (matrix_job and matrix_job.container) or None),
            root=root,
            own_machine=None
            if self.is_local
            else self.hosted and not is_self_hosted and matches_engine_platform(system),
            stock_image=f"buildpack-deps:{get_stock_image_tag(system)}",
        )
        packages = workflow.list_compiler_packages(matrix_job) if matrix_job and environment.tools else []
        return environment.replace(tools=(*environment.tools, *packages))

    def create_recipe(self, matrix_job: workflow.MatrixJob | None, environment: Environment) -> Recipe | None:
        """The `build` input replaces the failed job's steps. If this returns None, the navigator finds a recipe."""
        if self.session.settings.build and matrix_job is self.matrix_job:
            return Recipe(environment=environment, steps=(Step(script=self.session.settings.build),))
        if matrix_job is None:
            return None
        reached_steps = self.failure.job.reached_steps if matrix_job is self.checkout.failed_job else []
        find_failing_step = self._find_failing_baseline_step if matrix_job is self.matrix_job else None
        with ExitStack() as stack:

            @cache
            def get_scratch_workspace() -> Workspace:
                empty_recipe = Recipe(environment=environment)
                tree = self.checkout.snapshot.create_tree()
                return stack.enter_context(Workspace(tree, empty_recipe, self.session.deadline))

            try:
                return workflow.create_job_recipe(
                    matrix_job,
                    environment,
                    lambda step: get_scratch_workspace().run_step(step),
                    reached_steps,
                    find_failing_step,
                    self.failure.log.text,
                )
            except InvalidInputError as error:
                log.warning("cannot replay the job", job=matrix_job.name, reason=str(error))
                return None

    def describe_runner_mismatch(self) -> str:
        """Return a note if only the action's `runs-on` prevents it from using the toolchain that CI used."""
        system, job = self.failure.log.system, self.checkout.failed_job
        if not self.hosted or self.session.settings.image or (job and job.container):
            return ""
        if not re.fullmatch(r"ubuntu-[\w.-]+", system) or matches_engine_platform(system):
            return ""
        label = system.removesuffix("64") if system.endswith("-arm64") else system
        return (
            f"CI ran on {label} and compile-fix did not, so it built in a stock image that lacks the runner's tools. "
            f"Set `runs-on: {label}` in compile-fix's workflow."
        )

    def list_other_recipes(self) -> dict[str, Recipe]:
        """Return, by job name, a recipe for each other compiler in the matrix that runs on the same architecture."""
        recipes: dict[str, Recipe] = {}
        if not (replayed := self.matrix_job):
            return recipes
        for other in workflow.find_other_compiler_jobs(self.checkout.matrix_jobs, replayed):
            if not other.has_environment and _is_arm(other) == _is_arm(replayed):
                with suppress_with_warning(f"the check in {other.name}"):
                    if recipe := self.create_recipe(other, self.choose_environment(other)):
                        recipes[other.name] = recipe
        return recipes

    def _find_failing_baseline_step(self, recipe: Recipe) -> int | None:
        """Return the index of the step at which the last green commit fails in the sandbox, as any patch would."""
        if tree := self.checkout.snapshot.create_last_green_tree():
            log.info("running the job's later steps on the last green commit")
            with suppress(SetupError), Workspace(tree, recipe, self.session.deadline) as workspace:
                return workspace.run_build().step
        return None


def _is_arm(matrix_job: workflow.MatrixJob) -> bool:
    return any("-arm" in label for label in matrix_job.labels)


def matches_engine_platform(system: str) -> bool:
    """Return whether the Docker host has the release and architecture of `system`, which may omit the release."""
    description, architecture = sandbox.get_engine_platform()
    same_release = parse_os_release(system) in ("", parse_os_release(description))
    return same_release and ("-arm" in system) == (architecture == "aarch64")


def get_stock_image_tag(system: str) -> str:
    distribution, _, version = (parse_os_release(system) or LATEST_RELEASE).partition(":")
    return version if distribution == "ubuntu" else "stable"
