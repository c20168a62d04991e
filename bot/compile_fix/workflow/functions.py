"""The built-in functions of expressions. Calls are checked against each function's signature."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from compile_fix.errors import InvalidInputError
from compile_fix.workflow.values import fold_case, is_equal, is_scalar, to_text

MAX_TEXT_CHARACTERS = 2**18


class ExpressionError(InvalidInputError):
    pass


def contains_item(container: Any, item: Any) -> bool:
    if isinstance(container, list):
        return any(is_equal(element, item) for element in container)
    return _compare_texts(str.__contains__, container, item)


def _compare_texts(compare: Callable[[str, str], bool], text: Any, part: Any) -> bool:
    return is_scalar(text) and is_scalar(part) and compare(fold_case(text), fold_case(part))


def join_items(items: Any, separator: Any = ",") -> str:
    if isinstance(items, list):
        return (to_text(separator) if is_scalar(separator) else ",").join(map(to_text, items))
    return to_text(items) if is_scalar(items) else ""


def format_string(template: Any, *arguments: Any) -> str:
    size = 0

    def substitute_field(field: re.Match[str]) -> str:
        nonlocal size
        if field[0] in ("{{", "}}"):
            return field[0][0]
        if field[1] is None:
            raise ExpressionError(f"The format string {template!r} has an unmatched brace.")
        if int(field[1]) >= len(arguments):
            raise ExpressionError(f"The format string {template!r} needs more arguments.")
        argument = to_text(arguments[int(field[1])])
        if (size := size + len(argument)) > MAX_TEXT_CHARACTERS:
            raise ExpressionError(f"A formatted string exceeds the limit of {MAX_TEXT_CHARACTERS:,} characters.")
        return argument

    return re.sub(r"\{\{|\}\}|\{(\d{1,3})\}|[{}]", substitute_field, to_text(template))


def to_json(value: Any) -> str:
    """Numbers are floats, and an integral one is written without a fraction."""
    converted = json.loads(json.dumps(value), parse_float=lambda text: json.loads(text.removesuffix(".0")))
    return json.dumps(converted, indent=2, ensure_ascii=False)


def from_json(source: Any) -> Any:
    try:
        return json.loads(to_text(source), parse_int=float)
    except ValueError:
        raise ExpressionError(f"fromJSON was given {to_text(source)[:80]!r}, which is not JSON.") from None


def select_case(condition: Any, result: Any, otherwise: Any, *remaining: Any) -> Any:
    if len(remaining) % 2:
        raise ExpressionError("case takes pairs of a condition and a value, then a default.")
    if not isinstance(condition, bool):
        raise ExpressionError("A condition of case must be true or false.")
    if condition:
        return result
    return select_case(otherwise, *remaining) if remaining else otherwise


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "case": select_case,
    "contains": contains_item,
    "endswith": partial(_compare_texts, str.endswith),
    "format": format_string,
    "fromjson": from_json,
    "join": join_items,
    "startswith": partial(_compare_texts, str.startswith),
    "tojson": to_json,
    # A job is replayed as if every step passed.
    "always": lambda: True,
    "success": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
}
