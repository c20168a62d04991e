"""Builds a patch in the other jobs of a matrix, so that a repair for one compiler does not break another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from compile_fix import log
from compile_fix.deadline import Deadline, raise_if_cancelled
from compile_fix.diagnostics import format_headline, is_network_failure, is_same_failure
from compile_fix.errors import CompileFixError
from compile_fix.records import Build, Diagnostic, Finding, Recipe, Severity, Verdict
from compile_fix.source.tree import Tree
from compile_fix.workspace import Workspace


@dataclass(frozen=True)
class OtherJobChecker:
    unpatched: Tree
    original_errors: tuple[Diagnostic, ...]
    create_last_green_tree: Callable[[], Tree | None]
    deadline: Deadline

    def check_jobs(self, verdict: Verdict, recipes: Mapping[str, Recipe], patched: Tree, *, offline: bool) -> Verdict:
        """Add the result of each job to `verdict`, up to the first failure. Skip a job that cannot run here."""
        for job_name, recipe in recipes.items():
            log.info("checking another job", job=job_name)
            try:
                with Workspace(self.unpatched.copy(), recipe, self.deadline) as workspace:
                    build = _build_tree(workspace, patched, offline=offline)
                    if offline and not build.ok and is_network_failure(build.log):
                        build = _build_tree(workspace, patched)  # allowed, because the patch was accepted
                    if build.ok:
                        verdict = verdict.replace(checked_jobs=(*verdict.checked_jobs, job_name))
                    elif self._is_source_failure(workspace, build):
                        return _reject_verdict(verdict, job_name, build)
            except CompileFixError as error:
                raise_if_cancelled()
                log.warning("skipped the check in another job", job=job_name, reason=str(error))
        return verdict

    def _is_source_failure(self, workspace: Workspace, patched: Build) -> bool:
        """Errors that both the unpatched source and the last green commit have are caused by the sandbox."""
        if is_same_failure(self.original_errors, patched.diagnostics):
            return True
        builds = (_build_tree(workspace, tree) for tree in (self.unpatched, self.create_last_green_tree()) if tree)
        return any(
            build.ok or (patched.diagnostics and not is_same_failure(build.diagnostics, patched.diagnostics))
            for build in builds
        )


def _build_tree(workspace: Workspace, tree: Tree, *, offline: bool = False) -> Build:
    with workspace.fork(tree=tree.copy(), offline=offline) as fork:
        return fork.run_build()


def _reject_verdict(verdict: Verdict, job_name: str, build: Build) -> Verdict:
    error = next(map(format_headline, build.diagnostics), build.status)
    finding = Finding(guard="other_jobs", severity=Severity.REJECT, reason=f"It fails in `{job_name}`: {error}")
    return verdict.replace(findings=(finding, *verdict.findings), failed_job=job_name, diagnostics=build.diagnostics)
