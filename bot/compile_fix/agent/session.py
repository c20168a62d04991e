"""The state that the agents of one episode share."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Thread
from typing import Self

from compile_fix.deadline import Deadline
from compile_fix.models import Budget, Model, create_models
from compile_fix.records import Reply
from compile_fix.settings import Settings
from compile_fix.trajectory.episode import Episode


@dataclass(frozen=True)
class Session:
    settings: Settings
    deadline: Deadline
    budget: Budget
    episode: Episode
    model: Model | None
    judge_model: Model | None
    budget_fraction: float = 1.0  # of the budget, which its agents may use
    reserve_seconds: float = 0  # no model is called once less time than this remains
    prefetched_replies: dict[str, Future[Reply]] = field(default_factory=dict)  # by first prompt

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        episode = Episode(settings.store, settings.secrets)
        solver, judge = create_models(settings)
        if first := solver or judge:
            Thread(target=first.preload_client, daemon=True).start()  # overlaps the first build
        return cls(settings, Deadline(settings.timeout), Budget(settings), episode, solver, judge)
