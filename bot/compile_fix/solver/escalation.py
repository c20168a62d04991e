"""Runs the solver's stages, the cheapest first: fixers, the repair agent, web search and discussion."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from compile_fix.agent import Session, truncate_middle
from compile_fix.analysis.fix_context import Fix
from compile_fix.dependencies.source import DependencySource
from compile_fix.diagnostics import format_headline
from compile_fix.errors import AgentStoppedError
from compile_fix.records import Build, Candidate, ExitCause, Task, Verdict
from compile_fix.solver.discussion import discuss_repair
from compile_fix.solver.fixer_runner import record_fix, run_fixers
from compile_fix.solver.formatting import format_changed_files
from compile_fix.solver.generators import LockfileGenerator
from compile_fix.solver.minimizer import minimize_patch
from compile_fix.solver.repair_agent import RepairAgent
from compile_fix.solver.submission import Accepted, BuildFailed, Rejected, SubmissionResult, SubmitCallback
from compile_fix.workspace import Workspace
from compile_fix.workspace.packages import install_missing_packages

type JudgeCallback = Callable[[Candidate], Verdict]

AGENT_BUDGET_FRACTION = 2 / 3  # the rest is reserved for the search and the discussion
MAX_EXPLANATIONS = 3
_BUDGET_CAUSES = (ExitCause.STEP_BUDGET, ExitCause.TOKEN_BUDGET, ExitCause.COST_BUDGET)


class PackagesInstalledError(Exception):
    """The solver installed a missing package, so the baseline build is out of date."""


def prefetch_first_reply(session: Session, task: Task, workspace: Workspace, build: Build) -> None:
    """Send the first request for the errors that the unfinished `build` has reported."""
    dependencies, generator = DependencySource(task, workspace), LockfileGenerator(task, workspace)
    agent = RepairAgent(session, task, workspace, build, dependencies, generator, lambda _: Accepted())
    agent.conversation.prefetch_reply(agent.render_problem())


@dataclass
class Solver:
    session: Session
    task: Task
    workspace: Workspace
    build: Build
    dependencies: DependencySource
    submit: JudgeCallback
    rejection: str = ""

    def __post_init__(self) -> None:
        steps = self.session.settings.max_steps  # the review needs a part of the budget, and the rebuild needs time
        budget_fraction = min(0.9, max(steps - 1, 1) / steps)
        self.session = replace(self.session, budget_fraction=budget_fraction, reserve_seconds=2 * self.build.seconds)
        self._fixer_status = "No fixer repairs this."
        self._initial_edits = dict(self.workspace.tree.edits)  # the repair for another job, if any
        self._generator = LockfileGenerator(self.task, self.workspace, self.session.settings.protected_paths)

    def run_rollout(self) -> None:
        """Run only the repair agent, and stop at its first submission."""

        def submit_once(cause: str) -> Accepted:
            self.submit(self._create_model_candidate(cause))
            return Accepted()

        agent = self._create_agent(submit_once)
        agent.run_until_done(agent.render_problem(), stop_if_stalled=False)

    def run_stages(self) -> None:
        """Return when the judge accepts a patch. Raise `CompileFixError` otherwise."""
        settings = self.session.settings
        if "fixers" not in settings.without and self._run_fixer_stage():
            return
        can_install = "packages" not in settings.without and not self._initial_edits
        if can_install and install_missing_packages(self.workspace, self.build):
            raise PackagesInstalledError
        status = self._fixer_status
        if self.workspace.tree.edits and self.build.diagnostics:
            status = f"Fixers repair some errors, but not {format_headline(self.build.diagnostics[0])}."
        if not self.session.model:
            raise AgentStoppedError(f"{status} Set a model's API key, or --base-url, to go further.", ExitCause.GAVE_UP)
        self._run_model_stages()

    def _run_fixer_stage(self) -> bool:
        """Return whether the judge accepted the fixers' patch. A partial repair stays in the workspace."""
        transcript = self.session.episode.main_transcript
        fixes: list[Fix] = []
        if lockfile_fix := self._generator.repair_stale_lockfiles(self.build):
            record_fix(transcript, "lockfiles", lockfile_fix, sorted(self._generator.generated_edits))
            fixes, self.build = [lockfile_fix], self.workspace.run_build()
        submitted_count = 0
        while True:
            self.build, new_fixes = run_fixers(self.task, self.workspace, self.build, transcript)
            fixes += new_fixes
            if len(fixes) == submitted_count or not self.build.ok:
                return False
            submitted_count = len(fixes)
            match self._submit_candidate(_create_fixer_candidate(self.workspace, fixes, self._generator)):
                case Accepted():
                    return True
                case BuildFailed(build):
                    self.build = build
                case Rejected(reason):
                    self._fixer_status = f"The fixers' patch was rejected: {reason}"
                    patch = self.workspace.tree.create_patch().decode(errors="replace")
                    self.rejection = f"{truncate_middle(patch, 1500)}\n{reason}"
                    self.workspace.tree.edits = self._initial_edits | self._generator.generated_edits
                    self.build = self.workspace.run_build()
                    return False

    def _create_agent(self, submit: SubmitCallback) -> RepairAgent:
        return RepairAgent(
            self.session, self.task, self.workspace, self.build, self.dependencies, self._generator, submit
        )

    def _run_model_stages(self) -> None:
        from compile_fix.agent.search import search_for_advice

        agent = self._create_agent(self._minimize_and_submit)
        can_discuss = "discussion" not in self.session.settings.without
        agent.conversation.budget_fraction = AGENT_BUDGET_FRACTION if can_discuss else 1
        prompt = agent.render_problem(self.rejection)
        if not (self.rejection or self.workspace.tree.edits):  # the next build reports what an early prompt lacks
            prompt = next(iter(self.session.prefetched_replies), prompt)
        if self._run_agent(agent, prompt):
            return
        advice = search_for_advice(self.session, self.task.source, agent.build.diagnostics)
        if advice or not can_discuss:
            prompt = f"{agent.render_problem()}\nTry another way.\n{advice}".strip()
            if self._run_agent(agent, prompt, stop_if_stalled=can_discuss):
                return
        problem = f"{agent.render_problem(self.rejection)}\n{advice}"
        if not discuss_repair(self.session, problem, self.workspace, self._minimize_and_submit):
            raise AgentStoppedError("Neither the agent nor the discussion found a right patch.", ExitCause.GAVE_UP)

    def _run_agent(self, agent: RepairAgent, prompt: str, *, stop_if_stalled: bool = True) -> bool:
        """Return False if the agent stalled or used its own fraction of the budget."""
        try:
            return agent.run_until_done(prompt, stop_if_stalled=stop_if_stalled)
        except AgentStoppedError as error:
            if error.exit_cause not in _BUDGET_CAUSES or agent.conversation.budget_fraction == 1:
                raise
            self.session.budget.raise_if_exhausted(self.session.budget_fraction)
            return False

    def _minimize_and_submit(self, cause: str) -> SubmissionResult:
        if not self.workspace.tree.edits and self.workspace.recipe.packages != self.task.recipe.packages:
            raise PackagesInstalledError
        if not self.workspace.tree.edits:  # only a shell command made the build pass
            return BuildFailed(self.workspace.run_build(clean=True))
        # This job's build cannot show what another job needs, and a build that needs a download shows nothing.
        if not self._initial_edits and self.workspace.run_build().ok:
            timeout = min(self.session.deadline.get_remaining_seconds() / 10, 10 + self.session.reserve_seconds / 2)
            minimize_patch(self.workspace, self.task, timeout)
        return self._submit_candidate(self._create_model_candidate(cause))

    def _create_model_candidate(self, cause: str) -> Candidate:
        return Candidate(
            patch=self.workspace.tree.create_patch(),
            recipe=self.workspace.recipe,
            author="model",
            explanation=" ".join(cause.split())[:500],
            generated_paths=tuple(self._generator.generated_edits),
        )

    def _submit_candidate(self, candidate: Candidate) -> SubmissionResult:
        verdict = self.submit(candidate)
        if format_changed_files(self.workspace, verdict.regressed_checks, offline=candidate.author == "model"):
            candidate = candidate.replace(patch=self.workspace.tree.create_patch())
            verdict = self.submit(candidate)
        if verdict.is_publishable(candidate):
            return Accepted()
        if not verdict.compiles and not verdict.reasons and not (build := self.workspace.run_build(clean=True)).ok:
            return BuildFailed(build)
        errors = map(format_headline, verdict.diagnostics[:3])
        reasons = [*verdict.reasons, *verdict.regressed_checks.values(), *errors]
        self.rejection = "\n".join(reasons) or "It does not build reliably from clean."
        return Rejected(self.rejection, is_regression=verdict.is_unreviewed_regression)


def _create_fixer_candidate(workspace: Workspace, fixes: Sequence[Fix], generator: LockfileGenerator) -> Candidate:
    explanations = list(dict.fromkeys(fix.explanation for fix in fixes))
    if (omitted_count := len(explanations) - MAX_EXPLANATIONS) > 0:
        explanations[MAX_EXPLANATIONS:] = [f"Fixers repaired {omitted_count} more errors."]
    return Candidate(
        patch=workspace.tree.create_patch(),
        recipe=workspace.recipe,
        author="fixer",
        explanation=" ".join(explanations),
        cause=Counter(fix.cause for fix in fixes).most_common(1)[0][0],
        is_proven=all(fix.is_proven for fix in fixes),
        generated_paths=(
            *generator.generated_edits,
            *(edit.file for fix in fixes if fix.is_generated for edit in fix.edits),
        ),
    )
