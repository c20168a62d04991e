from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from compile_fix.records import ExitCause, Route, Verdict
from compile_fix.training import signals
from compile_fix.trajectory.document import Label
from tests.support.episodes import READ, RIGHT, create_episode

rewards = st.lists(st.sampled_from([0, 0.5, 1]), min_size=1, max_size=16)
steps = st.lists(st.tuples(st.none() | st.floats(0, 1), st.integers(1, 5000)), min_size=1, max_size=30)


@given(rewards)
def test_advantages_are_normalized_and_monotonic(group):
    advantages = signals.compute_advantages(group)
    assert sum(advantages) == approx(0)
    assert [advantage for _, advantage in sorted(zip(group, advantages, strict=True))] == sorted(advantages)
    if len(set(group)) > 1:
        assert stdev(advantages) == approx(1, rel=1e-3)
    else:
        assert not any(advantages)


@given(rewards, st.integers(0, 16))
def test_null_reward_gives_no_advantages(group, position):
    assert signals.compute_advantages([*group[:position], None, *group[position:]]) is None


@given(steps, st.booleans())
def test_weights_are_positive_with_token_mean_1(steps, mirrored):
    scores, tokens = zip(*steps, strict=True)
    weights = signals.normalize_scores(scores, tokens, mirrored=mirrored)
    assert fmean(weights, tokens) == approx(1)
    assert min(weights) > 0
    assert all(weight == 1 for score, weight in zip(scores, weights, strict=True) if score is None)


@given(steps, st.sampled_from([-1, 1]))
def test_weighted_advantage_is_monotonic_in_score(steps, advantage):
    scores, tokens = zip(*steps, strict=True)
    weights = signals.normalize_scores(scores, tokens, mirrored=advantage < 0)
    pushes = sorted((score, advantage * w) for score, w in zip(scores, weights, strict=True) if score is not None)
    assert [push for _, push in pushes] == sorted(push for _, push in pushes)


@pytest.mark.parametrize("cause", ExitCause)
def test_route_depends_only_on_exit_cause(tmp_path, cause):
    trajectory = create_episode(tmp_path, READ, READ, RIGHT, cause=cause).trajectory
    expected = {Route.FULL: (1, [1, 1, 1]), Route.LAST_STEP: (1, [0, 0, 1]), Route.MASKED: (0, [0, 0, 0])}
    assert (signals.get_reward(trajectory), signals.compute_weights(trajectory, 1)) == expected[cause.route]


def test_scores_affect_only_weights_of_compiling_patch(tmp_path):
    built, failed = (
        create_episode(tmp_path, READ, RIGHT, reward=reward, scores=[0, 1]).trajectory for reward in (0.5, 0)
    )
    assert signals.compute_weights(built, 1) == approx([1 / 7, 10 / 7])
    assert signals.compute_weights(built, -1) == approx([2.5, 0.25])
    assert signals.compute_weights(failed, -1) == [1, 1]
    assert signals.get_reward(built) == 0.5


def test_reward_is_latest_non_null_verdict(tmp_path):
    trajectory = create_episode(tmp_path, RIGHT, reward=None).trajectory
    assert signals.get_reward(trajectory) is None
    trajectory.facts.labels.append(Label(verdict=Verdict(compiles=True, equals_reference=True)))
    trajectory.facts.labels.append(Label(verdict=Verdict(compiles=True)))
    assert signals.get_reward(trajectory) == 1
