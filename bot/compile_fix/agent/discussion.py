"""Multi-Agent Discussion: three agents make proposals, the sandbox tries them, and the agents revise them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import fmean

from pydantic import BaseModel

from compile_fix import log
from compile_fix.agent.loop import Agent
from compile_fix.agent.prompts import render_prompt
from compile_fix.agent.session import Session
from compile_fix.errors import AgentStoppedError

BRIEFS = ("cause", "environment", "sceptic")  # defined in prompts/discussion.md
MAX_REVISIONS = 3


class Proposal(BaseModel):
    @abstractmethod
    def list_segments(self) -> Iterable[str]:
        """Return the parts that are counted for consensus, such as commands or edits, with normalized whitespace."""


@dataclass(frozen=True)
class TrialResult:
    ok: bool
    report: str


def run_discussion[P: Proposal](
    session: Session, problem: str, proposal_type: type[P], try_proposal: Callable[[P], TrialResult]
) -> P | None:
    """Return the first proposal that passes `try_proposal`. No proposal is tried twice."""
    if "discussion" in session.settings.without or not session.model:
        return None
    agents = {brief: Agent(session, "discussion") for brief in BRIEFS}
    prompts = {brief: agent.render_prompt(brief=brief, problem=problem) for brief, agent in agents.items()}
    trials: dict[tuple[str, ...], TrialResult] = {}
    for round_index in range(MAX_REVISIONS + 1):
        proposals = _request_proposals(agents, prompts, proposal_type)
        agents = {brief: agents[brief] for brief in proposals}
        segments = {brief: tuple(filter(None, proposal.list_segments())) for brief, proposal in proposals.items()}
        votes = Counter(segment for own in segments.values() for segment in dict.fromkeys(own))
        agreed = [segment for segment, count in votes.items() if count > len(BRIEFS) / 2]
        log.info("discussion", round=round_index + 1, segments=len(votes), agreed=len(agreed))
        trial_count = len(trials)
        for brief in sorted(segments, key=lambda brief: -fmean([votes[segment] for segment in segments[brief]] or [0])):
            if segments[brief] not in trials:
                trials[segments[brief]] = try_proposal(proposals[brief])
                if trials[segments[brief]].ok:
                    return proposals[brief]
        if len(trials) == trial_count:  # every proposal has failed before
            break
        results = [(brief, proposals[brief].model_dump_json(), trials[segments[brief]].report) for brief in segments]
        prompts = {name: render_prompt("discussion-round", you=name, results=results, agreed=agreed) for name in agents}
    return None


def _request_proposals[P: Proposal](agents: dict[str, Agent], prompts: dict[str, str], schema: type[P]) -> dict[str, P]:
    """Ask all `agents` concurrently. Drop those that stop, unless all do."""
    with ThreadPoolExecutor(len(agents)) as pool:
        futures = {brief: pool.submit(agents[brief].request_answer, prompts[brief], schema) for brief in agents}
    active = {brief: item for brief, item in futures.items() if not isinstance(item.exception(), AgentStoppedError)}
    return {brief: future.result() for brief, future in (active or futures).items()}
