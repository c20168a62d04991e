"""Scores each tool-call step of an episode whose patch builds: in one model call, or else from evidence."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from pydantic import BaseModel, Field

from compile_fix import diagnostics, log
from compile_fix.agent import Agent, Session, truncate_middle
from compile_fix.deadline import Deadline, raise_if_cancelled
from compile_fix.errors import AgentStoppedError, InfrastructureError
from compile_fix.models import Budget
from compile_fix.source import patches
from compile_fix.training import signals
from compile_fix.training.tasks import compute_digest
from compile_fix.trajectory.document import Call, Score, Trajectory, Turn
from compile_fix.trajectory.episode import Episode

EVIDENCE = "evidence"
MAX_STEP_CHARACTERS = 1500
MAX_PATCH_CHARACTERS = 6000


class StepScore(BaseModel):
    step: int
    reason: str
    score: float = Field(ge=0, le=1)


class ScoresAnswer(BaseModel):
    steps: list[StepScore]


def renew_session(session: Session, episode: Episode | None = None) -> Session:
    """Return `session` with a new budget and deadline, for work after an episode."""
    deadline, budget = Deadline(session.settings.timeout), Budget(session.settings)
    return replace(session, deadline=deadline, budget=budget, episode=episode or session.episode)


def score_steps(session: Session) -> bool:
    """Return whether any score was added to the episode. A model's scores supersede those from evidence."""
    trajectory = session.episode.trajectory
    if not signals.patch_builds(trajectory):
        return False
    turns = [turn for turn in trajectory.steps if turn.tool_calls]
    evidence = EvidenceScorer(trajectory)
    scores = {turn.step_id: evidence.score_turn(turn) for turn in turns if not turn.score}
    model_turns = [turn for turn in turns if turn.by_model]
    has_model_scores = any(turn.score and turn.score.scorer != EVIDENCE for turn in model_turns)
    if session.judge_model and model_turns and not has_model_scores:
        scores |= _request_scores(session, model_turns)
    if scores:
        with session.episode.edit_trajectory():
            for step, score in scores.items():
                trajectory.steps[step - 1].facts.scores.append(session.episode.redactor.redact_record(score))
    return bool(scores)


def _request_scores(session: Session, turns: list[Turn]) -> dict[int, Score]:
    trajectory = session.episode.trajectory
    task, candidate = trajectory.result.task, trajectory.result.candidate
    assert task and candidate
    agent = Agent(session, "scores", model=session.judge_model)
    steps = {
        turn.step_id: truncate_middle("\n".join(_describe_turn(trajectory, turn)), MAX_STEP_CHARACTERS)
        for turn in turns
    }
    patch = truncate_middle(candidate.patch.decode(errors="replace"), MAX_PATCH_CHARACTERS)
    errors = diagnostics.format_diagnostics(task.diagnostics, MAX_STEP_CHARACTERS)
    try:
        answer = agent.request_answer(
            agent.render_prompt(errors=errors, steps=steps, patch=patch, delimiter=compute_digest(steps, patch)[:6]),
            ScoresAnswer,
        )
    except (InfrastructureError, AgentStoppedError) as error:
        raise_if_cancelled()
        log.warning("scoring from evidence instead", reason=str(error))
        return {}
    items = (item for item in answer.steps if item.step in steps)
    return {item.step: Score(value=item.score, reason=item.reason, scorer=agent.model.name) for item in items}


def _describe_turn(trajectory: Trajectory, turn: Turn) -> Iterator[str]:
    """Yield the tool calls of `turn` and their results. The policy's own text is omitted, so it cannot argue."""
    for call in turn.tool_calls or ():
        yield call.text
        yield f"-> {truncate_middle(_get_output(turn, call), MAX_STEP_CHARACTERS // 3)}"
    if feedback := _find_feedback(trajectory, turn):
        yield truncate_middle(feedback.message, MAX_STEP_CHARACTERS // 3)


def _get_output(turn: Turn, call: Call) -> str:
    return next((output.content for output in turn.outputs if output.source_call_id == call.tool_call_id), "")


def _find_feedback(trajectory: Trajectory, turn: Turn) -> Turn | None:
    """Return the user message directly after `turn`, such as the errors of the build that followed its edits."""
    return next((following for following in trajectory.steps[turn.step_id :][:1] if following.source == "user"), None)


class EvidenceScorer:
    """Scores steps from the stored episode alone."""

    def __init__(self, trajectory: Trajectory) -> None:
        self._trajectory = trajectory
        candidate = trajectory.result.candidate
        files = patches.parse_patch(candidate.patch if candidate else b"")
        self._changes = {patches.get_file_path(file): [line for hunk in file for line in hunk] for file in files}

    def score_turn(self, turn: Turn) -> Score:
        values, reasons = zip(*(self._score_call(turn, call) for call in turn.tool_calls or ()), strict=True)
        return Score(value=fmean(values), reason="; ".join(dict.fromkeys(reasons)), scorer=EVIDENCE)

    def _score_call(self, turn: Turn, call: Call) -> tuple[float, str]:
        output = _get_output(turn, call)
        if not turn.by_model:
            kept = any(file in self._changes for file in call.arguments.get("files", ()))
            return (1, "the repair is in the patch") if kept else (0.2, "the repair is not in the patch")
        if call.tool_call_id in turn.facts.failed_calls:
            return 0, "the call failed"
        if call.function_name == "edit":
            if self._is_edit_in_patch(call):
                return 1, "the edit survived into the patch"
            return (0.6, "the errors fell") if self._reduced_errors(turn) else (0.2, "the edit did not survive")
        if self._is_repeat(turn, call):
            return 0.1, "it repeated an earlier call and learnt nothing"
        if any(path in output or path == call.arguments.get("path") for path in self._changes):
            return 0.7, "it looked at a file that the patch changes"
        return 0.4, "it looked elsewhere"

    def _is_edit_in_patch(self, edit: Call) -> bool:
        old, new = ({line.strip() for line in str(edit.arguments.get(key)).splitlines()} for key in ("old", "new"))
        changes = self._changes.get(str(edit.arguments.get("path")).removeprefix("./"), [])
        added, deleted = new - old - {""}, old - new - {""}
        lines = [line.value for line in changes if (line.is_added if added else line.is_removed)]
        return any(text in line for text in added or deleted for line in lines)

    def _reduced_errors(self, turn: Turn) -> bool:
        *counts, after = (item.facts.diagnostic_count for item in self._trajectory.steps[: turn.step_id])
        if feedback := _find_feedback(self._trajectory, turn):
            after = after or feedback.facts.diagnostic_count
        return 0 < (after or 0) < next(filter(None, reversed(counts)), 0)

    def _is_repeat(self, turn: Turn, call: Call) -> bool:
        turns = self._trajectory.steps[: turn.step_id - 1]
        calls = ((item, other) for item in turns for other in item.tool_calls or ())
        earlier = ((other.function_name, other.arguments, _get_output(item, other)) for item, other in calls)
        return (call.function_name, call.arguments, _get_output(turn, call)) in earlier
