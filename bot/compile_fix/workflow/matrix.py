"""Expands a job's matrix and names its combinations, as the runner's MatrixBuilder does."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from compile_fix.errors import InvalidInputError
from compile_fix.workflow.values import get_children, get_item, is_equal, is_scalar, to_text

MAX_COMBINATIONS = 10_000  # before `exclude`; GitHub runs at most 256


class Combination(NamedTuple):
    values: dict[str, Any]
    suffix: str  # appended to the job's name, such as " (gcc, Debug)"


def expand_matrix(matrix: dict[str, Any]) -> Iterator[Combination]:
    axes = {name: get_children(values) for name, values in matrix.items() if name not in ("include", "exclude")}
    if math.prod(map(len, axes.values())) > MAX_COMBINATIONS:
        raise InvalidInputError(f"A matrix exceeds the limit of {MAX_COMBINATIONS:,} combinations.")
    includes, excludes = (
        [item for item in get_children(matrix.get(key)) if isinstance(item, dict)] for key in ("include", "exclude")
    )
    unused = list(includes)
    for point in itertools.product(*axes.values()) if axes else ():
        values = dict(zip(axes, point, strict=True))
        if any(_matches_pattern(values, exclude) for exclude in excludes):
            continue
        extras: dict[str, Any] = {}
        for include in includes:
            if _matches_pattern(values, {key: value for key, value in include.items() if key in axes}):
                extras |= {key: value for key, value in include.items() if key not in axes}
                unused = [other for other in unused if other is not include]
        yield Combination(values | extras, _format_suffix(values))
    for include in unused:
        values = dict(sorted(include.items(), key=lambda item: item[0] not in axes))
        yield Combination(values, _format_suffix(values))


def _matches_pattern(value: Any, pattern: Any) -> bool:
    """`pattern` may specify only some keys of an object."""
    if is_scalar(pattern):
        return is_equal(value, pattern)
    parts = pattern.items() if isinstance(pattern, dict) else enumerate(pattern)
    return all(_matches_pattern(get_item(value, key), part) for key, part in parts)


def flatten_scalars(value: Any) -> list[str]:
    if is_scalar(value):
        return [to_text(value)] if to_text(value) else []
    return [scalar for child in get_children(value) for scalar in flatten_scalars(child)]


def _format_suffix(values: dict[str, Any]) -> str:
    return f" ({', '.join(parts)})" if (parts := flatten_scalars(values)) else ""
