from typing import NamedTuple


class SolverResult(NamedTuple):
    """What a solver did with a case."""

    patch: bytes  # empty unless the solver reported a fix
    seconds: float
    note: str = ""
    model_calls: int = 0
    tokens: int = 0
