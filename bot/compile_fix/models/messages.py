"""Anthropic's Messages API."""

import os
from collections.abc import Sequence
from itertools import chain, groupby
from types import ModuleType
from typing import Any, Literal

from compile_fix.models.adapter import Adapter, create_overflow_error
from compile_fix.models.protocol import Json, is_empty_turn, parse_tool_call
from compile_fix.records import Message, Reply, ToolSpec

MAX_OUTPUT_TOKENS = 16_000
STOP_REASONS: dict[str, Literal["length", "refusal"]] = {"max_tokens": "length", "refusal": "refusal"}


class MessagesAdapter(Adapter):
    key_name = "ANTHROPIC_API_KEY"

    @property
    def sdk(self) -> ModuleType:
        import anthropic

        return anthropic

    def create_resource(self) -> Any:
        workspace_id = os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()
        return self.sdk.Anthropic(
            api_key=self.key or "none",  # with an empty one, the SDK would search for other credentials
            base_url=self.endpoint and self.endpoint.rstrip("/").removesuffix("/v1"),  # the SDK appends /v1/messages
            default_query=self.query,
            default_headers={"anthropic-workspace-id": workspace_id} if workspace_id and self.key else {},
            max_retries=0,
        ).messages

    def create_request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], schema: Json | None) -> Json:
        conversation = [message for message in messages if message.role != "system" and _format_blocks(message)]
        turns = [
            {"role": "assistant" if is_reply else "user", "content": list(chain(*map(_format_blocks, turn)))}
            for is_reply, turn in groupby(conversation, lambda message: message.role == "assistant")
        ]
        request: Json = {"model": self.name, "max_tokens": MAX_OUTPUT_TOKENS, "messages": turns}
        if system := "\n\n".join(message.content for message in messages if message.role == "system"):
            request["system"] = system
        if tools:
            request["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in tools
            ]
            # A cache write costs extra, and only a conversation with tools has enough turns to recover that.
            request["cache_control"] = {"type": "ephemeral"}
        if schema:
            request["output_config"] = {"format": {"type": "json_schema", "schema": self.sdk.transform_schema(schema)}}
        return request

    def parse_reply(self, response: Json) -> Reply:
        stop = response.get("stop_reason") or ""
        if stop == "model_context_window_exceeded":
            raise create_overflow_error(self.name)
        blocks = [] if stop == "schema_enforcement_failed" else response["content"]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        tool_uses = (block for block in blocks if block["type"] == "tool_use")
        calls = tuple(parse_tool_call(block["name"], block["input"], block["id"]) for block in tool_uses)
        message = Message(role="assistant", content=text, tool_calls=calls, native=blocks)
        counts = response.get("usage") or {}
        uncached, output, cache_read, cache_write = (
            counts.get(f"{kind}_tokens") or 0
            for kind in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        usage = self.compute_usage(uncached + cache_read + cache_write, output, cache_read, cache_write)
        return Reply(message=message, model=self.name, usage=usage, stop=STOP_REASONS.get(stop, "done"))


def _format_blocks(message: Message) -> list[Json]:
    """Return native blocks unchanged, since thinking is signed. The API refuses a turn with only thinking."""
    if is_empty_turn(message):
        return []
    if message.native is not None:
        return list(message.native)
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content}]
    text = [{"type": "text", "text": message.content}] if message.content.strip() else []
    calls: list[Json] = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in message.tool_calls
    ]
    return [*text, *calls]
