import re
from threading import Barrier

import pytest

from compile_fix.agent.discussion import MAX_REVISIONS, Proposal, TrialResult, run_discussion
from compile_fix.errors import AgentStoppedError
from tests.navigator.sessions import roles
from tests.support import projects
from tests.support.models import ScriptedModel


class Edits(Proposal):
    edits: list[str]

    def list_segments(self):
        return self.edits


def create_panel_model(answer_prompt):
    """`answer_prompt(brief, round, last message)` gives each agent's edits."""

    def create_reply(messages):
        brief = re.search(r"Your brief \((\w+)\)", messages[1].content)[1]
        answer_text = answer_prompt(brief, len(messages) // 2, messages[-1].content)
        return answer_text if isinstance(answer_text, str) else {"edits": answer_text}

    return ScriptedModel(create_reply)


def hold_discussion(model, works=None, **settings):
    tried = []

    def try_proposal(proposal):
        tried.append(proposal.edits)
        return TrialResult(proposal.edits == works, f"{'+'.join(proposal.edits)} left an error")

    session = projects.create_session(model, **settings)
    return run_discussion(session, "It does not link.", Edits, try_proposal), tried, session


def test_agents_propose_at_once_and_the_most_supported_is_tried_first():
    everyone = Barrier(3, timeout=60)

    def answer_prompt(brief, *_):
        everyone.wait()
        return {"cause": ["x"], "environment": ["a", "b"], "sceptic": ["a"]}[brief]

    winner, tried, session = hold_discussion(create_panel_model(answer_prompt), works=["x"])
    assert tried == [["a"], ["a", "b"], ["x"]]
    assert winner.edits == ["x"]
    assert roles(session) == ["discussion"] * 3


def test_agents_revise_after_hearing_what_happened():
    def answer_prompt(brief, number, heard):
        if number == 1:
            return ["a", brief]
        return ["fixed"] if "a+sceptic left an error" in heard and "A majority proposed:\n- a" in heard else []

    winner, tried, _ = hold_discussion(create_panel_model(answer_prompt), works=["fixed"])
    assert winner.edits == ["fixed"]
    assert len(tried) == 4


def test_ends_when_they_settle_on_what_failed():
    winner, tried, _ = hold_discussion(model := create_panel_model(lambda *_: ["a"]))
    assert (winner, tried, len(model.requests)) == (None, [["a"]], 6)


def test_ends_after_the_last_revision():
    winner, tried, _ = hold_discussion(create_panel_model(lambda brief, number, _: [f"{brief}{number}"]))
    assert (winner, len(tried)) == (None, 3 * (1 + MAX_REVISIONS))


def test_goes_on_without_an_agent_that_talks_nonsense():
    winner, _, _ = hold_discussion(
        create_panel_model(lambda brief, *_: "no JSON" if brief == "cause" else ["a"]), works=["a"]
    )
    assert winner.edits == ["a"]


def test_a_spent_budget_stops_it():
    with pytest.raises(AgentStoppedError):
        hold_discussion(create_panel_model(lambda brief, number, _: [f"{brief}{number}"]), max_steps=3)


def test_can_be_switched_off():
    winner, tried, _ = hold_discussion(
        model := create_panel_model(lambda *_: ["a"]), works=["a"], without={"discussion"}
    )
    assert (winner, tried, model.requests) == (None, [], [])
