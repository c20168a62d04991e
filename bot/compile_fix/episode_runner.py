"""Runs one episode. The solver reaches the judge only through the submit callback."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from compile_fix import log
from compile_fix.agent import Session
from compile_fix.dependencies.versions import infer_task_cause, list_version_changes
from compile_fix.diagnostics import format_diagnostics
from compile_fix.errors import AgentStoppedError, CompileFixError, InvalidInputError
from compile_fix.judge.judge import Judge, RepositoryContext
from compile_fix.outcomes import apply_error, apply_missing_packages, apply_verdict, describe_first_error
from compile_fix.records import Build, Candidate, Diagnostic, ExitCause, Outcome, Recipe, Result, Task, Verdict
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.solver.escalation import PackagesInstalledError, Solver
from compile_fix.source.tree import Tree
from compile_fix.workspace import Workspace

MAX_LOGGED_CHARACTERS = 1200
MAX_ERRORS_FOR_PREFETCH = 3


def create_task(snapshot: Snapshot, tree: Tree, recipe: Recipe, errors: tuple[Diagnostic, ...]) -> Task:
    return Task(
        source=snapshot.source,
        recipe=recipe,
        diagnostics=errors,
        breaking_diff=snapshot.breaking_diff,
        commit_messages=snapshot.commit_messages,
        upgrades=list_version_changes(snapshot.breaking_diff, tree),
    )


class OtherJobFailedError(AgentStoppedError):
    """`candidate` builds in the failed job, but not in the matrix job `job_name`."""

    def __init__(self, candidate: Candidate, job_name: str) -> None:
        super().__init__(f"The patch does not build in {job_name}.", ExitCause.SUBMITTED)
        self.candidate, self.job_name = candidate, job_name


class EpisodeRunner:
    """Stores the result after each submission, so that an interrupted episode keeps its last verdict."""

    def __init__(
        self, session: Session, task: Task, workspace: Workspace, baseline: Build, repository: RepositoryContext
    ) -> None:
        self._session, self._workspace, self._baseline = session, workspace, baseline
        self._task = task.replace(reference=None)  # the solver never sees the reference
        self._repository, self._judge = repository, Judge(session, task, workspace, baseline, repository)
        self._review_regressions = False  # the first regression goes back to the solver without a review
        self._result = Result(
            outcome=Outcome.UNFIXED,
            message="The repair was interrupted.",
            break_cause=infer_task_cause(task),
            exit_cause=ExitCause.CANCELLED,
            task=task,
            toolchain=workspace.toolchain,
        )

    def run_repair(self) -> Result:
        if errors := self._baseline.diagnostics:
            log.info("repairing", errors=f"\n{format_diagnostics(errors, MAX_LOGGED_CHARACTERS)}")
        if result := self._verify_accepted_patch():
            return result
        self._workspace.on_first_patch = self._prefetch_review
        original_packages = self._workspace.recipe.packages
        result = self._run_solver(self._solve_with_packages)
        packages = [name for name in self._workspace.recipe.packages if name not in original_packages]
        return apply_missing_packages(result, packages)

    def run_rollout(self) -> Result:
        self._review_regressions = True
        return self._run_solver(self._create_solver().run_rollout)

    def _create_solver(self) -> Solver:
        dependencies = self._judge.dependencies
        return Solver(self._session, self._task, self._workspace, self._baseline, dependencies, self._submit_candidate)

    def _verify_accepted_patch(self) -> Result | None:
        """Return None unless the patch still applies and passes every check that needs no model."""
        if not (patch := self._repository.accepted_patch):
            return None
        explanation = "This patch was accepted before the branch was rebased, and it was verified again."
        candidate = Candidate(patch=patch, recipe=self._task.recipe, author="user", explanation=explanation)
        session = replace(self._session, judge_model=None)
        judge = Judge(session, self._task, self._workspace, self._baseline, self._repository)
        with suppress(InvalidInputError):
            if (verdict := judge.evaluate_candidate(candidate)).accepted:
                return apply_verdict(self._result, candidate, verdict, is_accepted=True).replace(message=explanation)
        return None

    def _run_solver(self, solve: Callable[[], None]) -> Result:
        self._session.episode.record_result(self._result)
        try:
            solve()
        except AgentStoppedError as error:
            if self._result.outcome is Outcome.REJECTED:
                return self._result.replace(exit_cause=error.exit_cause)
            message = f"{describe_first_error(self._baseline)} {error}".strip()
            return self._result.replace(message=message, exit_cause=error.exit_cause, reward=0.0)
        except CompileFixError as error:
            return apply_error(self._result, error)
        return self._result

    def _solve_with_packages(self) -> None:
        """Start again from a new baseline after each installation, since a missing package hides source errors."""
        while True:
            try:
                return self._solve_all_jobs()
            except PackagesInstalledError:
                self._workspace.tree.discard_edits()
                build = self._workspace.run_build()
            if build.ok:
                raise AgentStoppedError("", ExitCause.GAVE_UP)
            self._baseline = build
            self._task = self._task.replace(recipe=self._workspace.recipe, diagnostics=build.diagnostics)
            self._result = self._result.replace(task=self._task, break_cause=infer_task_cause(self._task))
            self._judge = Judge(self._session, self._task, self._workspace, build, self._repository)

    def _solve_all_jobs(self) -> None:
        try:
            self._solve_failed_job()
        except OtherJobFailedError as error:
            self._solve_other_job(error.candidate, error.job_name)

    def _solve_failed_job(self) -> None:
        """If the solver stops at a patch that fails only a job check, the review decides who is at fault."""
        try:
            self._create_solver().run_stages()
        except AgentStoppedError:
            candidate, verdict = self._result.candidate, self._result.verdict
            if not (candidate and verdict and verdict.is_unreviewed_regression and self._session.judge_model):
                raise
            self._submit_candidate(candidate)

    def _solve_other_job(self, first: Candidate, job_name: str) -> None:
        """Repair the errors of `job_name` on top of the patch `first`. The judge evaluates the combined patch."""

        def submit_combined(second: Candidate) -> Verdict:
            combined = first.replace(
                patch=second.patch,
                author="model" if "model" in (first.author, second.author) else "fixer",
                is_proven=first.is_proven and second.is_proven,
                explanation=f"{first.explanation} {second.explanation}",
            )
            return self._submit_candidate(combined)

        recipe, tree = self._judge.other_recipes[job_name], Tree(self._workspace.tree.base)
        tree.apply_patch(first.patch)
        with Workspace(tree, recipe, self._session.deadline) as workspace:
            if first.author == "model":
                workspace.disable_network()
            build = workspace.run_build()
            task = self._task.replace(recipe=recipe, diagnostics=build.diagnostics)
            Solver(self._session, task, workspace, build, self._judge.dependencies, submit_combined).run_stages()

    def _prefetch_review(self, tree: Tree) -> None:
        """A fixer's patch may need no review, and a first patch for many errors or an upgrade often fails to build."""
        is_simple = len(self._baseline.diagnostics) <= MAX_ERRORS_FOR_PREFETCH and not self._task.upgrades
        if is_simple and self._session.budget.call_count:
            self._judge.prefetch_review(tree)

    def _submit_candidate(self, candidate: Candidate) -> Verdict:
        verdict = self._judge.evaluate_candidate(candidate, review_regressions=self._review_regressions)
        self._review_regressions |= bool(verdict.regressed_checks)
        self._result = apply_verdict(self._result, candidate, verdict, is_accepted=verdict.is_publishable(candidate))
        self._session.episode.record_result(self._result)
        if verdict.failed_job:
            raise OtherJobFailedError(candidate, verdict.failed_job)
        if self._result.outcome is not Outcome.FIXED and (self._judge.reviewer.is_exhausted or verdict.reward is None):
            raise AgentStoppedError(self._result.message, ExitCause.SUBMITTED)
        return verdict
