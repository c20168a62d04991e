"""The interface of a language model."""

import json
import uuid
from collections.abc import Sequence
from typing import Any, Protocol

from compile_fix.deadline import Deadline
from compile_fix.records import Message, Reply, ToolCall, ToolSpec

Json = dict[str, Any]


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def generate_reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        schema: Json | None = None,
        deadline: Deadline,
    ) -> Reply:
        """Return the next turn, as JSON of `schema` if given. Raise `InfrastructureError` on failure."""


def is_empty_turn(message: Message) -> bool:
    """Return whether `message` is an assistant turn with neither text nor a tool call."""
    return message.role == "assistant" and not (message.content.strip() or message.tool_calls)


def parse_tool_call(name: str, arguments: object, id: str | None = None) -> ToolCall:
    """If `arguments` is not a JSON object, keep it in `malformed`, so that the agent can report the error."""
    id = id or f"call_{uuid.uuid4().hex[:8]}"
    try:
        parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except ValueError:
        parsed = None
    if isinstance(parsed, dict):
        return ToolCall(id=id, name=name, arguments=parsed)
    return ToolCall(id=id, name=name, arguments={}, malformed=str(arguments))
