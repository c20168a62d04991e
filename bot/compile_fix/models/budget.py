"""The step, token and cost limits that the agents of one episode share."""

from threading import Lock

from compile_fix.errors import AgentStoppedError
from compile_fix.records import ExitCause, Reply
from compile_fix.settings import Settings


class Budget:
    def __init__(self, settings: Settings) -> None:
        self.call_count = 0
        self.token_count = 0
        self._known_cost = 0.0
        self._has_unknown_price = False
        self._settings = settings
        self._lock = Lock()

    @property
    def cost_usd(self) -> float | None:
        """None once a model of unknown price has been called."""
        return None if self._has_unknown_price else round(self._known_cost, 6)

    def raise_if_exhausted(self, share: float = 1.0) -> None:
        """Raise once `share` of any budget is used."""
        steps, tokens, cost = self._settings.max_steps, self._settings.max_tokens, self._settings.max_cost
        for used, limit, description, option, cause in (
            (self.call_count, steps, f"{steps} steps", "max-steps", ExitCause.STEP_BUDGET),
            (self.token_count, tokens, f"{tokens:,} tokens", "max-tokens", ExitCause.TOKEN_BUDGET),
            (self._known_cost, cost, f"${cost:.2f}", "max-cost", ExitCause.COST_BUDGET),
        ):
            if used >= limit * share:
                raise AgentStoppedError(f"The budget of {description} was reached; raise {option} for more.", cause)

    def record_usage(self, reply: Reply) -> None:
        with self._lock:
            self.call_count += 1
            self.token_count += reply.usage.input_tokens + reply.usage.output_tokens
            self._known_cost += reply.usage.cost_usd or 0
            self._has_unknown_price |= reply.usage.cost_usd is None
