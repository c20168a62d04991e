"""What a session's trajectory holds."""

from compile_fix.trajectory.store import load_trajectory


def roles(session):
    """The roles of the sub-trajectories in which a model spoke."""
    others = load_trajectory(session.episode.path).subagent_trajectories
    return [other.agent.extra["role"] for other in others if any(step.by_model for step in other.steps)]
