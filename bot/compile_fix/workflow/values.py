"""Conversion, comparison and indexing of values in GitHub's expressions. A value is any JSON value."""

import math
import re
from collections.abc import Iterator
from typing import Any

NUMBER_PATTERN = r"0x[0-9a-fA-F]+|0o[0-7]+|[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


class Selection(list[Any]):
    """The result of `.*`. A further index applies to each item."""


def is_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict)


def is_truthy(value: Any) -> bool:
    if isinstance(value, float) and math.isnan(value):
        return False
    return bool(value) or not is_scalar(value)


def to_number(value: Any) -> float:
    if not isinstance(value, str):
        return float(value or 0) if is_scalar(value) else math.nan
    digits = value.strip() or "0"
    if not re.fullmatch(rf"{NUMBER_PATTERN}|[+-]?Infinity", digits):
        return math.nan
    return float(int(digits, 0)) if digits.startswith(("0x", "0o")) else float(digits)


def to_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case int() | float():
            return f"{value or 0:.15G}".replace("INF", "Infinity").replace("NAN", "NaN")
        case str():
            return value
    return "Array" if isinstance(value, list) else "Object"


def fold_case(value: Any) -> str:
    """Return text for case-insensitive comparison. As in .NET, no letter becomes ASCII or several letters."""
    return "".join(
        upper if len(upper := char.upper()) == 1 and upper.isascii() == char.isascii() else char
        for char in to_text(value)
    )


def coerce_operands(left: Any, right: Any) -> tuple[Any, Any]:
    if isinstance(left, str) and isinstance(right, str):
        return fold_case(left), fold_case(right)
    return to_number(left), to_number(right)


def is_equal(left: Any, right: Any) -> bool:
    if not is_scalar(left):
        return left is right
    left, right = coerce_operands(left, right)
    return bool(left == right)


def get_item(value: Any, key: Any) -> Any:
    if isinstance(value, Selection):
        return Selection(match for item in value for match in _find_items(item, key))
    return next(_find_items(value, key), None)


def select_children(value: Any) -> Selection:
    parents = value if isinstance(value, Selection) else [value]
    return Selection(child for parent in parents for child in get_children(parent))


def get_children(value: Any) -> list[Any]:
    return [] if is_scalar(value) else list(value.values() if isinstance(value, dict) else value)


def _find_items(value: Any, key: Any) -> Iterator[Any]:
    if isinstance(value, list) and 0 <= (position := to_number(key)) < len(value):
        yield value[int(position)]
    elif isinstance(value, dict) and is_scalar(key):
        expected_name = to_text(key).lower()
        yield from (item for name, item in value.items() if name.lower() == expected_name)
