"""GitHub's `${{ }}` language."""

import inspect
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from compile_fix.workflow import values
from compile_fix.workflow.functions import FUNCTIONS, ExpressionError
from compile_fix.workflow.values import NUMBER_PATTERN, get_item, is_equal, is_truthy, to_text

if TYPE_CHECKING:
    from lark import Lark, Tree

MAX_DEPTH = 50
EMBEDDED_EXPRESSION_PATTERN = re.compile(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}")
GRAMMAR = rf"""
    ?either: both ("||" both)*
    ?both: equality ("&&" equality)*
    ?equality: order | equality EQUALITY order -> compare
    ?order: unary | order ORDER unary -> compare
    ?unary: value | "!" unary -> negate
    ?value: NUMBER -> number
        | STRING -> string
        | NAME -> name
        | NAME "(" (either ("," either)*)? ")" -> call
        | value "." NAME -> member
        | value "[" either "]" -> index
        | value ("." "*" | "[" "*" "]") -> select
        | "(" either ")"

    EQUALITY: "==" | "!="
    ORDER: "<=" | ">=" | "<" | ">"
    NUMBER: /{NUMBER_PATTERN}|[+-]Infinity/
    STRING: /'(?:[^']|'')*'/
    NAME: /[A-Za-z_][\w-]*/
    %ignore /\s+/
"""
CONSTANTS = {"true": True, "false": False, "null": None, "NaN": math.nan, "Infinity": math.inf}
ORDER_OPERATORS = {"<": operator.lt, ">": operator.gt}


@dataclass(frozen=True)
class ExpressionScope:
    """The contexts, such as `matrix`, and the functions that expressions can use, by lowercase name."""

    contexts: dict[str, Any]
    functions: Mapping[str, Callable[..., Any]] = field(default_factory=lambda: FUNCTIONS)

    def add_contexts(self, **contexts: Any) -> Self:
        return replace(self, contexts=self.contexts | contexts)

    def evaluate_expression(self, expression: str) -> Any:
        if not expression.strip():
            return None
        tree = _parse_expression(expression)
        self._validate_node(tree)
        return self._evaluate_node(tree)

    def expand_value(self, value: Any) -> Any:
        """Substitute the expressions in a YAML `value`. A string that is a single expression keeps that one's type."""
        match value:
            case list():  # a list that an expression gives is spliced into the list around it
                items = ((isinstance(item, str), self.expand_value(item)) for item in value)
                parts = (new if was_text and isinstance(new, list) else [new] for was_text, new in items)
                return [element for part in parts for element in part]
            case dict():
                return {self.expand_text(key): self.expand_value(item) for key, item in value.items()}
            case str() if (first := EMBEDDED_EXPRESSION_PATTERN.match(value)) and first.end() == len(value.rstrip()):
                return self.evaluate_expression(first[1])
            case str():
                return EMBEDDED_EXPRESSION_PATTERN.sub(lambda match: to_text(self.evaluate_expression(match[1])), value)
        return value

    def expand_text(self, value: Any) -> str:
        return to_text(self.expand_value(value))

    def expand_mapping(self, value: Any) -> dict[str, Any]:
        expanded = self.expand_value(value)
        return expanded if isinstance(expanded, dict) else {}

    def expand_strings(self, value: Any) -> dict[str, str]:
        return {key: to_text(item) for key, item in self.expand_mapping(value).items()}

    def evaluate_condition(self, condition: Any) -> bool:
        """Evaluate an `if`, whose braces are optional."""
        if isinstance(condition, str) and "${{" not in condition:
            return not condition.strip() or is_truthy(self.evaluate_expression(condition))
        return condition is None or is_truthy(self.expand_value(condition))

    def _validate_node(self, node: Tree[Any], depth: int = 1) -> None:
        """Raise for errors that GitHub rejects even in a branch that is never evaluated."""
        if depth + (node.data in ("member", "select")) > MAX_DEPTH:
            raise ExpressionError(f"An expression exceeds the nesting limit of {MAX_DEPTH} levels.")
        name, *arguments = node.children
        if node.data == "name" and name not in CONSTANTS and str(name).lower() not in map(str.lower, self.contexts):
            raise ExpressionError(f"An expression uses the unknown context '{name}'.")
        if node.data == "call":
            try:
                inspect.signature(self.functions[str(name).lower()]).bind(*arguments)
            except KeyError, TypeError:
                raise ExpressionError(f"There is no function '{name}' of {len(arguments)} arguments.") from None
        for child in node.children:
            if not isinstance(child, str):
                self._validate_node(child, depth + 1)

    def _evaluate_node(self, node: Any) -> Any:
        match node.data, *node.children:
            case "number", digits:
                return values.to_number(digits)
            case "string", quoted:
                return quoted[1:-1].replace("''", "'")
            case "name", name:
                return CONSTANTS[name] if name in CONSTANTS else get_item(self.contexts, name)
            case "call", name, *arguments:
                return self.functions[name.lower()](*map(self._evaluate_node, arguments))
            case "member", parent, name:
                return get_item(self._evaluate_node(parent), name)
            case "index", parent, key:
                return get_item(self._evaluate_node(parent), self._evaluate_node(key))
            case "select", parent:
                return values.select_children(self._evaluate_node(parent))
            case "negate", operand:
                return not is_truthy(self._evaluate_node(operand))
            case "compare", left, comparison, right:
                return _compare_values(self._evaluate_node(left), comparison, self._evaluate_node(right))
        for operand in node.children:  # `||` stops at the first true operand, `&&` at the first false one
            if is_truthy(value := self._evaluate_node(operand)) == (node.data == "either"):
                break
        return value


def _compare_values(left: Any, comparison: str, right: Any) -> bool:
    if comparison in ("==", "!="):
        return is_equal(left, right) == (comparison == "==")
    is_ordered: bool = ORDER_OPERATORS[comparison[0]](*values.coerce_operands(left, right))
    return is_ordered or (comparison.endswith("=") and is_equal(left, right))


@cache
def _get_parser() -> Lark:
    from lark import Lark

    return Lark(GRAMMAR, start="either", parser="lalr")


@cache
def _parse_expression(expression: str) -> Tree[Any]:
    from lark import UnexpectedInput

    try:
        return _get_parser().parse(expression)
    except UnexpectedInput as error:
        raise ExpressionError(f"The expression {expression.strip()!r} is invalid at column {error.column}.") from None
