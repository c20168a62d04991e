"""Runs the judge's checks, the cheapest and safest first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from compile_fix import diagnostics, log
from compile_fix.agent import Session
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.dependencies.source import DependencySource
from compile_fix.dependencies.versions import describe_update
from compile_fix.errors import InvalidInputError
from compile_fix.judge import guards
from compile_fix.judge.dropped_sources import check_dropped_sources
from compile_fix.judge.guards.build_scope import needs_control_build
from compile_fix.judge.job_checks import CheckReport, JobChecker, list_checks, run_checks
from compile_fix.judge.other_jobs import OtherJobChecker
from compile_fix.judge.review import Reviewer
from compile_fix.records import Build, Candidate, Finding, Recipe, Severity, Task, Verdict
from compile_fix.registry import FILE_TYPES
from compile_fix.source import patches
from compile_fix.source.tree import Tree
from compile_fix.workspace import Workspace

MIN_BUILD_SECONDS_FOR_PREFETCH = 15  # a patch that then fails to build has cost a review


@dataclass(frozen=True)
class RepositoryContext:
    """What the judge needs beyond the task. Each function is called only if its result is needed."""

    create_last_green_tree: Callable[[], Tree | None] = lambda: None
    list_other_recipes: Callable[[], Mapping[str, Recipe]] = dict  # of the other matrix jobs, by job name
    accepted_patch: bytes = b""  # for the same failure, before the branch was rebased


@dataclass(frozen=True)
class _Evaluation:
    """The result of the checks that need no model."""

    verdict: Verdict
    context: GuardContext
    checks: CheckReport = field(default_factory=CheckReport)
    needs_network: bool = False  # the offline build failed to download something


class Judge:
    """Judges the candidates of one repair. `baseline` is the keep-going build of the unpatched source."""

    def __init__(
        self,
        session: Session,
        task: Task,
        workspace: Workspace,
        baseline: Build,
        repository: RepositoryContext | None = None,
    ) -> None:
        self._session, self._workspace, self._baseline = session, workspace, baseline
        self._repository = repository or RepositoryContext()
        self.dependencies = DependencySource(task, workspace)
        self.reviewer = Reviewer(session, self.dependencies)
        self._job_checker = JobChecker(workspace, self._repository.create_last_green_tree)
        self._deferred_evaluations: dict[bytes, _Evaluation] = {}  # by patch
        self._prefetched_edits: Mapping[str, object] = {}
        self._unpatched = Tree(workspace.tree.base)
        if task.reference is not None:  # normalize the diff, so that equal changes compare equal
            task = task.replace(reference=self._create_patched_tree(task.reference).create_patch())
        self._task = task

    @cached_property
    def other_recipes(self) -> Mapping[str, Recipe]:
        return self._repository.list_other_recipes()

    def evaluate_candidate(self, candidate: Candidate, *, review_regressions: bool = True) -> Verdict:
        """Without `review_regressions`, a patch that fails a job check is rejected with no review.

        Evaluating that patch again adds the review, and repeats no build.
        """
        try:
            is_generated = FILE_TYPES.is_managed if candidate.generated_paths else FILE_TYPES.is_lockfile
            patches.validate_patch(candidate.patch, self._session.settings.protected_paths, is_generated)
            tree = self._create_patched_tree(candidate.patch)
        except InvalidInputError as error:
            if candidate.author == "user" and not isinstance(error, patches.ForbiddenPathError):
                raise
            finding = Finding(guard="validity", severity=Severity.REJECT, reason=str(error))
            return Verdict(compiles=False, findings=(finding,))
        offline = candidate.author == "model"
        deferred = self._deferred_evaluations.pop(candidate.patch, None)
        evaluation = deferred or self._evaluate_tree(tree, candidate, offline=offline)
        if evaluation.verdict.regressed_checks and not review_regressions:
            self._deferred_evaluations[candidate.patch] = evaluation
            return evaluation.verdict
        verdict = self._add_review(evaluation, candidate)
        if evaluation.needs_network:  # a model's patch gets the network only after it has been accepted
            if not verdict.accepted:
                return verdict.replace(compiles=False)
            verdict = self._evaluate_tree(tree, candidate, offline=False).verdict.replace(review=verdict.review)
        if not verdict.is_publishable(candidate):
            return verdict
        create_tree = self._repository.create_last_green_tree
        checker = OtherJobChecker(self._unpatched, self._task.diagnostics, create_tree, self._session.deadline)
        return checker.check_jobs(verdict, self.other_recipes, tree, offline=offline)

    def prefetch_review(self, tree: Tree) -> None:
        """Review `tree` during its slow build, on the assumption that the build and the job checks will pass."""
        is_slow = self._baseline.seconds >= MIN_BUILD_SECONDS_FOR_PREFETCH
        is_new, self._prefetched_edits = tree.edits != self._prefetched_edits, dict(tree.edits)
        if not (is_slow and is_new and self._session.judge_model and all(map(FILE_TYPES.is_code, tree.edits))):
            return
        context = self._create_context(tree.copy())
        findings = guards.run_guards(context)
        if all(finding.severity is not Severity.REJECT for finding in findings):
            checks = CheckReport("passed" if list_checks(self._workspace.recipe) else "not_run")
            self.dependencies.load_packages(self._baseline)
            self.reviewer.prefetch_review(replace(context, rebuild=Build(status="ok")), findings, checks)

    def _create_context(self, patched: Tree) -> GuardContext:
        deadline = self._session.deadline
        return GuardContext(FILE_TYPES, self._task, self._unpatched, patched, self._baseline, deadline=deadline)

    def _evaluate_tree(self, tree: Tree, candidate: Candidate, *, offline: bool) -> _Evaluation:
        authored_edits = {path: file for path, file in tree.edits.items() if path not in candidate.generated_paths}
        context = self._create_context(Tree(tree.base, authored_edits))  # without what a package manager wrote
        log.info("rebuilding from clean", offline=offline)
        with self._workspace.fork(tree=tree.copy(), offline=offline) as workspace:
            if not candidate.is_proven:
                self.prefetch_review(tree)
            build = workspace.run_build()
            if not build.ok:
                return self._evaluate_failed_build(context, build, offline=offline)
            if not candidate.is_proven:
                context = replace(context, lint_warnings=guards.lint_patch(workspace, self._baseline, build))
            check_results = run_checks(workspace, build)
            dropped_sources = tuple(check_dropped_sources(context, workspace))
        context = self._add_builds(context, build, offline=offline)
        checks = self._job_checker.create_report(check_results)
        verdict = Verdict(
            compiles=True,
            findings=(*dropped_sources, *guards.run_guards(context)),
            equals_reference=self._task.reference is not None and tree.create_patch() == self._task.reference,
            tests=checks.outcome,
            regressed_checks=checks.regressions,
            skipped_checks=checks.skipped,
            seconds=build.seconds,
        )
        return _Evaluation(verdict, context, checks)

    def _evaluate_failed_build(self, context: GuardContext, build: Build, *, offline: bool) -> _Evaluation:
        """A patch that lacks only a download is judged as if it had built."""
        if offline and diagnostics.is_network_failure(build.log):
            verdict = Verdict(compiles=True, findings=guards.run_guards(context), seconds=build.seconds)
            return _Evaluation(verdict, context, needs_network=True)
        return _Evaluation(Verdict(compiles=False, diagnostics=build.diagnostics, seconds=build.seconds), context)

    def _add_review(self, evaluation: _Evaluation, candidate: Candidate) -> Verdict:
        verdict = evaluation.verdict
        is_decided = not verdict.compiles or verdict.is_rejected_by_guard or verdict.is_publishable(candidate)
        if is_decided or self._session.judge_model is None:
            return verdict
        new_packages = [name for name in self._workspace.recipe.packages if name not in self._task.recipe.packages]
        self.dependencies.load_packages(self._baseline)
        tree = self._create_patched_tree(candidate.patch)
        notes = [f"It needs packages that the job did not install: {' '.join(new_packages)}"] if new_packages else []
        notes += (describe_update(tree, p) for p in filter(FILE_TYPES.find_package_manager, candidate.generated_paths))
        review = self.reviewer.review_patch(evaluation.context, verdict.findings, evaluation.checks, notes)
        return verdict.replace(review=review)

    def _add_builds(self, context: GuardContext, rebuild: Build, *, offline: bool) -> GuardContext:
        """Add `rebuild` and, if the guards need one, a control build without the patch's edits to build files."""
        if not needs_control_build(context, rebuild):
            return replace(context, rebuild=rebuild)
        tree = Tree(context.before.base, {diff.path: context.after.edits[diff.path] for diff in context.code_diffs})
        log.info("building without the patch's edits to build files")
        with self._workspace.fork(tree=tree, offline=offline) as workspace:
            return replace(context, rebuild=rebuild, control=workspace.run_build())

    def _create_patched_tree(self, patch: bytes) -> Tree:
        tree = self._unpatched.copy()
        tree.apply_patch(patch)
        return tree
