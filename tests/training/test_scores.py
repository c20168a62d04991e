from dataclasses import replace

import atif.v1
import pytest

from compile_fix.agent import Session
from compile_fix.records import Message
from compile_fix.settings import Settings
from compile_fix.training.scores import score_steps
from compile_fix.trajectory.store import load_trajectory
from tests.support.episodes import READ, RIGHT, create_episode
from tests.support.models import ScriptedModel, create_tool_call


def report_errors(*names):
    return Message(role="user", content="The build fails.", diagnostic_count=len(names))


def score_episode(recorded, judge=None):
    changed = score_steps(replace(Session.from_settings(Settings()), episode=recorded, judge_model=judge))
    atif.v1.Trajectory.model_validate_json(recorded.path.read_bytes())
    return changed, [turn.score for turn in load_trajectory(recorded.path).steps if turn.tool_calls]


def test_evidence_scores(tmp_path):
    recorded = create_episode(
        tmp_path,
        (create_tool_call("grep", regex="nothing"), "No match."),
        (READ, "int sum"),
        (READ, "int sum"),
        (create_tool_call("edit", path="sum.c", old="absent", new="return result"), "error: `old` is not in sum.c"),
        create_tool_call("edit", path="sum.c", old="a + b", new="a - b"),
        (None, report_errors("a", "total")),
        create_tool_call("edit", path="sum.c", old="a - b", new="a + b"),
        (None, report_errors("total")),
        RIGHT,
    )
    _, scores = score_episode(recorded)
    assert [score.value for score in scores] == [0.4, 0.7, 0.1, 0, 0.2, 0.6, 1]
    assert {score.scorer for score in scores} == {"evidence"}
    assert score_episode(recorded)[0] is False


def test_model_scores_use_one_call_and_keep_earlier_scores(tmp_path):
    recorded = create_episode(tmp_path, READ, RIGHT)
    score_episode(recorded)
    answer = [{"step": step, "score": score, "reason": "Why."} for step, score in ((2, 0.25), (3, 0.75), (99, 1))]
    judge = ScriptedModel({"steps": answer}, name="judge")
    _, scores = score_episode(recorded, judge)
    assert [(score.value, score.scorer) for score in scores] == [(0.25, "judge"), (0.75, "judge")]
    assert [score.scorer for score in load_trajectory(recorded.path).steps[1].extra.compile_fix.scores] == [
        "evidence",
        "judge",
    ]
    assert "+    return result;" in judge.requests[0].text
    assert (score_episode(recorded, judge)[0], len(judge.requests)) == (False, 1)


@pytest.mark.parametrize("answer", ["nonsense", {"steps": [{"step": 2, "score": 7, "reason": ""}]}, {"steps": []}])
def test_invalid_model_answer_falls_back_to_evidence(tmp_path, answer):
    _, scores = score_episode(create_episode(tmp_path, RIGHT), ScriptedModel(lambda _: answer))
    assert [(score.value, score.scorer) for score in scores] == [(1, "evidence")]


def test_failed_build_is_not_scored(tmp_path):
    assert score_episode(create_episode(tmp_path, READ, reward=0), ScriptedModel()) == (False, [None])
