"""Multi-Agent Discussion for source patches."""

from compile_fix.agent import Session
from compile_fix.agent.discussion import Proposal, TrialResult, run_discussion
from compile_fix.agent.editing import Replacement, apply_replacement
from compile_fix.dependencies.versions import parse_edited_versions
from compile_fix.errors import InvalidInputError
from compile_fix.solver import context
from compile_fix.solver.submission import Accepted, BuildFailed, Rejected, SubmitCallback, is_submittable
from compile_fix.workspace import Workspace


class PatchProposal(Proposal):
    cause: str
    edits: list[Replacement]

    def list_segments(self) -> list[str]:
        return [" ".join(f"{edit.path}: {edit.old} -> {edit.new}".split()) for edit in self.edits]


def discuss_repair(session: Session, problem: str, workspace: Workspace, submit: SubmitCallback) -> bool:
    """Try each proposal on the current tree. Return whether the judge accepted one."""
    initial_edits = dict(workspace.tree.edits)

    def try_proposal(proposal: PatchProposal) -> TrialResult:
        workspace.disable_network()
        workspace.tree.edits = dict(initial_edits)
        try:
            for edit in proposal.edits:
                versions = parse_edited_versions(workspace.tree, edit.path)
                apply_replacement(workspace.tree, edit)
                if parse_edited_versions(workspace.tree, edit.path) != versions:  # nothing would install them
                    raise InvalidInputError(f"A proposal cannot change the dependencies in {edit.path}.")
        except InvalidInputError as error:
            return TrialResult(False, str(error))
        build = workspace.run_build()
        match submit(proposal.cause) if is_submittable(build) else BuildFailed(build):
            case Accepted():
                return TrialResult(True, "")
            case BuildFailed(build):
                return TrialResult(False, context.format_errors(build))
            case Rejected(reason):
                return TrialResult(False, reason)

    return run_discussion(session, problem, PatchProposal, try_proposal) is not None
