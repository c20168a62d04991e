"""OpenAI's client, and its Responses API without state on the server."""

import json
from collections.abc import Sequence
from hashlib import sha256
from types import ModuleType
from typing import Any

from compile_fix.errors import InfrastructureError
from compile_fix.models.adapter import Adapter
from compile_fix.models.protocol import Json, is_empty_turn, parse_tool_call
from compile_fix.records import ExitCause, Message, Reply, ToolSpec, Usage


class OpenAIAdapter(Adapter):
    key_name = "OPENAI_API_KEY"

    @property
    def sdk(self) -> ModuleType:
        import openai

        return openai

    def create_client(self) -> Any:
        # With an empty `api_key`, the SDK would read one from the environment.
        options = {"api_key": self.key or "none", "base_url": self.endpoint, "default_query": self.query}
        if version := self.query.get("api-version"):  # Azure, which takes the key in the api-key header
            return self.sdk.AzureOpenAI(**options, api_version=version, max_retries=0)
        return self.sdk.OpenAI(**options, max_retries=0)

    def parse_usage(self, response: Json, input_field: str, output_field: str) -> Usage:
        counts = response.get("usage") or {}
        cache = counts.get(f"{input_field}_details") or {}
        cache_read, cache_write = cache.get("cached_tokens") or 0, cache.get("cache_write_tokens") or 0
        return self.compute_usage(counts.get(input_field) or 0, counts.get(output_field) or 0, cache_read, cache_write)


def dump_compact_json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class ResponsesAdapter(OpenAIAdapter):
    def create_request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], schema: Json | None) -> Json:
        request: Json = {
            "model": self.name,
            "input": [item for message in messages for item in _format_items(message)],
            "store": False,
            "prompt_cache_key": sha256(messages[0].content.encode(errors="replace")).hexdigest()[:16],
        }
        # Strict schemas allow no optional field, and the agent validates the reply.
        if tools:
            request["tools"] = [{"type": "function", **tool.model_dump(), "strict": False} for tool in tools]
        if schema:
            request["text"] = {"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": False}}
        return request

    def create_resource(self) -> Any:
        return self.create_client().responses

    def parse_reply(self, response: Json) -> Reply:
        if error := response.get("error"):
            message = f"{self.name} failed to answer ({error['code']}); try again later."
            raise InfrastructureError(message, ExitCause.PROVIDER_FAULT)
        items = response["output"]
        parts = [part for item in items if item["type"] == "message" for part in item["content"]]
        calls = [item for item in items if item["type"] == "function_call"]
        incomplete_reason = (response.get("incomplete_details") or {}).get("reason")
        refused = incomplete_reason == "content_filter" or any(part["type"] == "refusal" for part in parts)
        return Reply(
            message=Message(
                role="assistant",
                content="".join(part.get("text") or part.get("refusal") or "" for part in parts),
                tool_calls=tuple(parse_tool_call(call["name"], call["arguments"], call["call_id"]) for call in calls),
                native=items,
            ),
            model=self.name,
            usage=self.parse_usage(response, "input_tokens", "output_tokens"),
            stop="refusal" if refused else "length" if incomplete_reason else "done",
        )


def _format_items(message: Message) -> list[Json]:
    """Return native items unchanged, for their encrypted reasoning. The API refuses reasoning with no next item."""
    if is_empty_turn(message):
        return []
    if message.native is not None:
        return list(message.native)
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.tool_call_id, "output": message.content}]
    text = [{"role": message.role, "content": message.content}] if message.content else []
    calls: list[Json] = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": dump_compact_json(call.arguments)}
        for call in message.tool_calls
    ]
    return [*text, *calls]
