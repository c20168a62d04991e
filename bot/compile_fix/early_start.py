"""Sends the solver's first request as soon as a slow build shows its errors, while the rest of the build runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from compile_fix.agent import Session
from compile_fix.analysis.breaking_change import BreakingChange
from compile_fix.diagnostics import is_same_failure
from compile_fix.episode_runner import create_task
from compile_fix.records import Build, Diagnostic, DiagnosticKind
from compile_fix.registry import FILE_TYPES
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.solver.escalation import prefetch_first_reply
from compile_fix.workspace import Workspace
from compile_fix.workspace.build_errors import parse_build_errors

# A fixer often repairs any other kind with no request at all.
_MODEL_KINDS = {
    *(DiagnosticKind.SIGNATURE_MISMATCH, DiagnosticKind.TYPE_MISMATCH, DiagnosticKind.MUTABILITY),
    *(DiagnosticKind.INACCESSIBLE, DiagnosticKind.NON_EXHAUSTIVE),
}


@dataclass
class EarlyStart:
    session: Session
    snapshot: Snapshot
    expected: Sequence[Diagnostic]
    hint: str
    _errors: tuple[Diagnostic, ...] = ()
    _is_decided: bool = False

    def observe_log(self, workspace: Workspace, log: str) -> None:
        """Decide once, when two consecutive views of the running build's `log` have the same errors."""
        if self._is_decided or not self.session.model:
            return
        errors = parse_build_errors(log, (), workspace.tree, workspace.root, ".")
        self._is_decided, self._errors = bool(errors) and errors == self._errors, errors
        if self._is_decided and self._needs_only_model(workspace):
            build = Build(status="failed", diagnostics=errors)
            task = create_task(self.snapshot, workspace.tree, workspace.recipe, errors).replace(hint=self.hint)
            if not task.upgrades:
                prefetch_first_reply(self.session, task, workspace, build)

    def _needs_only_model(self, workspace: Workspace) -> bool:
        """Only the finished build selects the dependencies and the untracked files that a request may show."""
        snapshot, errors = self.snapshot, self._errors
        return (
            all(error.kind in _MODEL_KINDS for error in errors)
            and (not self.expected or is_same_failure(self.expected, errors))
            and not snapshot.listing.untracked_files
            and bool(BreakingChange(snapshot.breaking_diff, workspace.tree, FILE_TYPES).list_code_diffs())
            and snapshot.find_base_for_error(errors[0]) in (None, snapshot.source.base)
        )
