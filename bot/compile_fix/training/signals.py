"""The three training signals, as pure functions of stored episodes."""

from collections.abc import Sequence
from statistics import fmean, stdev

from compile_fix.records import ExitCause, Route
from compile_fix.trajectory.document import Trajectory

EPSILON = 1e-4  # as in TRL, so that exports and the trainer agree
MIN_RELATIVE_WEIGHT = 0.1  # the worst step keeps this much of the best one's weight


def is_finished(trajectory: Trajectory) -> bool:
    return trajectory.result.task is not None and trajectory.result.exit_cause not in (None, ExitCause.CANCELLED)


def get_route(trajectory: Trajectory) -> Route:
    """An episode without an exit cause was killed, which the policy did not cause."""
    return (trajectory.result.exit_cause or ExitCause.CANCELLED).route


def get_reward(trajectory: Trajectory) -> float | None:
    """Return None if the patch builds, but neither a guard nor a review decided on it."""
    if get_route(trajectory) is Route.MASKED or trajectory.result.verdict is None:
        return 0.0
    return trajectory.reward


def compute_advantages(rewards: Sequence[float | None]) -> list[float] | None:
    """Return None if any reward is null: that episode is often the right one, and omitting it would favor cheats."""
    known = [value for value in rewards if value is not None]
    if len(known) < len(rewards):
        return None
    if len(set(known)) < 2:
        return [0.0] * len(known)
    mean, deviation = fmean(known), stdev(known)
    return [(value - mean) / (deviation + EPSILON) for value in known]


def compute_weights(trajectory: Trajectory, advantage: float) -> list[float]:
    """Return the weight of each model turn. A turn of weight 0 gives no gradient."""
    turns = trajectory.model_turns
    match get_route(trajectory):
        case Route.MASKED:
            return [0.0] * len(turns)
        case Route.LAST_STEP:
            return [float(turn is turns[-1]) for turn in turns]
        case Route.FULL:
            scores = [turn.score.value if turn.score and patch_builds(trajectory) else None for turn in turns]
            return normalize_scores(scores, count_turn_tokens(trajectory), mirrored=advantage < 0)


def normalize_scores(scores: Sequence[float | None], tokens: Sequence[int], *, mirrored: bool) -> list[float]:
    """Return weights whose mean over `tokens` is 1. A step without a score has weight 1.

    A negative advantage penalizes each step by its weight, so `mirrored` gives low scores the high weights.
    """
    values = {step: 1 - score if mirrored else score for step, score in enumerate(scores) if score is not None}
    raw_weights = {step: MIN_RELATIVE_WEIGHT + (1 - MIN_RELATIVE_WEIGHT) * value for step, value in values.items()}
    mean = fmean(raw_weights.values(), [tokens[step] for step in raw_weights]) if raw_weights else 1
    return [raw_weights.get(step, mean) / mean for step in range(len(scores))]


def patch_builds(trajectory: Trajectory) -> bool:
    verdict = trajectory.result.verdict
    return verdict is not None and verdict.compiles


def count_turn_tokens(trajectory: Trajectory) -> list[int]:
    """Return the number of completion tokens of each model turn."""
    return [max(turn.metrics.completion_tokens if turn.metrics else 0, 1) for turn in trajectory.model_turns]
