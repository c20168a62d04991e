"""A tool, and its JSON schema for a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints, ValidationError

from compile_fix.records import ToolSpec

# For an argument that reaches a command line or the file system.
ArgumentText = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", max_length=30_000)]

_OMITTED_SCHEMA_KEYS = {"title", "default", "pattern", "maxLength"}


@dataclass(frozen=True)
class ToolResult:
    text: str
    diagnostic_count: int | None = None  # set if the tool ran a build


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], ToolResult]  # an `InvalidInputError` is reported to the model

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(name=self.name, description=self.description, parameters=create_schema(self.arguments))


def create_schema(model: type[BaseModel], *, strict: bool = False) -> dict[str, Any]:
    """Return the JSON schema of `model` without keys that only cost tokens. Providers enforce the `strict` form."""

    def prune_node(node: Any) -> Any:
        if isinstance(node, list):
            return [prune_node(item) for item in node]
        if not isinstance(node, dict):
            return node
        pruned = {
            key: {name: prune_node(item) for name, item in value.items()}
            if key in ("properties", "$defs")
            else prune_node(value)
            for key, value in node.items()
            if key not in _OMITTED_SCHEMA_KEYS
        }
        if strict and "properties" in pruned:
            pruned |= {"required": list(pruned["properties"]), "additionalProperties": False}
        return pruned

    schema: dict[str, Any] = prune_node(model.model_json_schema())
    schema.pop("description", None)
    return schema


def format_validation_error(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, item['loc']))} {item['msg']}".strip() for item in error.errors()[:3])


def truncate_middle(text: str, max_characters: int = 6000) -> str:
    """Keep the start and the end of `text`, where command output has the most information."""
    if (omitted_count := len(text) - max_characters) <= 0:
        return text
    return f"{text[: max_characters // 2]}\n[{omitted_count:,} characters left out]\n{text[-max_characters // 2 :]}"
