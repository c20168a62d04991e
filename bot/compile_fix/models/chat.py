"""Chat Completions, as vLLM, llama.cpp, Ollama and most gateways serve it."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

from compile_fix.deadline import Deadline
from compile_fix.errors import InfrastructureError
from compile_fix.models.adapter import OVERFLOW_PATTERN
from compile_fix.models.protocol import Json, is_empty_turn, parse_tool_call
from compile_fix.models.responses import OpenAIAdapter, ResponsesAdapter, dump_compact_json
from compile_fix.records import Message, Reply, ToolSpec

OPTIONAL_FIELDS = frozenset({"response_format", "logprobs", "extra_body"})
REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details")
STOP_REASONS: dict[str, Literal["length", "refusal"]] = {"length": "length", "content_filter": "refusal"}


class ChatAdapter(OpenAIAdapter):
    _tools_need_responses = False

    def generate_reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        schema: Json | None = None,
        deadline: Deadline,
    ) -> Reply:
        """Current GPT models refuse tools on this API and name the Responses API, which is then used for `tools`."""
        if not (tools and self._tools_need_responses):
            try:
                return super().generate_reply(messages, tools, schema=schema, deadline=deadline)
            except InfrastructureError as error:
                body = str(getattr(error.__cause__, "body", ""))
                if not (tools and re.search(r"(?i)/responses|responses api", body)):
                    raise
            self._tools_need_responses = True
        return self._responses_adapter.generate_reply(messages, tools, schema=schema, deadline=deadline)

    @cached_property
    def _responses_adapter(self) -> ResponsesAdapter:
        """Azure serves the Responses API outside a deployment's path, with the deployment as the model."""
        url = self.base_url
        if url and (deployment := re.search(r"/deployments/([^/?]+)", url)):
            return ResponsesAdapter(deployment[1], url.replace(deployment[0], ""), self.key)
        return ResponsesAdapter(self.name, url, self.key)

    def create_request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], schema: Json | None) -> Json:
        # Training needs every sampled turn in the history, including an empty one.
        history = (message for message in messages if self.token_ids or not is_empty_turn(message))
        turns = [format_chat_message(message, dump_compact_json) | (message.native or {}) for message in history]
        request: Json = {"model": self.name, "messages": turns}
        if tools:
            request["tools"] = [tool.definition for tool in tools]
        if schema:
            request["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        if self.token_ids:
            request |= {"logprobs": True, "extra_body": {"return_token_ids": True}}
        return request

    def create_resource(self) -> Any:
        return self.create_client().chat.completions

    def send_request(self, request: Json, timeout: Any) -> Json:
        try:
            return super().send_request(request, timeout)
        except (self.sdk.BadRequestError, self.sdk.UnprocessableEntityError) as error:
            if OPTIONAL_FIELDS.isdisjoint(request) or OVERFLOW_PATTERN.search(str(error.body)):
                raise
        response = self.send_request(_remove_optional_fields(request), timeout)
        self.token_ids = False
        return response

    def parse_reply(self, response: Json) -> Reply:
        choice = response["choices"][0]
        turn = choice["message"]
        logprobs = (choice.get("logprobs") or {}).get("content")
        calls = tuple(
            parse_tool_call(call["function"].get("name") or "", call["function"].get("arguments", ""), call.get("id"))
            for call in turn.get("tool_calls") or ()
        )
        content = turn.get("content") or turn.get("refusal") or ""
        reasoning = {key: turn[key] for key in REASONING_FIELDS if turn.get(key)}
        return Reply(
            message=Message(role="assistant", content=content, tool_calls=calls, native=reasoning or None),
            model=self.name,
            usage=self.parse_usage(response, "prompt_tokens", "completion_tokens"),
            stop="refusal" if turn.get("refusal") else STOP_REASONS.get(choice.get("finish_reason"), "done"),
            prompt_token_ids=response.get("prompt_token_ids"),
            completion_token_ids=choice.get("token_ids"),
            logprobs=tuple(token["logprob"] for token in logprobs) if logprobs else None,
        )


def format_chat_message(message: Message, format_arguments: Callable[[Json], object] = dict) -> Json:
    """Arguments stay objects by default, since chat templates iterate over them. Malformed ones become `{}`."""
    turn: Json = {"role": message.role, "content": message.content}
    if message.role == "tool":
        turn["tool_call_id"] = message.tool_call_id
    for call in message.tool_calls:
        function = {"name": call.name, "arguments": format_arguments(call.arguments)}
        turn.setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function})
    return turn


def _remove_optional_fields(request: Json) -> Json:
    """Return `request` without `OPTIONAL_FIELDS`. A schema moves into the last message."""
    plain = {key: value for key, value in request.items() if key not in OPTIONAL_FIELDS}
    if "response_format" in request:
        *earlier, last = request["messages"]
        schema = dump_compact_json(request["response_format"]["json_schema"]["schema"])
        content = f"{last['content']}\n\nAnswer in JSON of this schema: {schema}"
        plain["messages"] = [*earlier, last | {"content": content}]
    return plain
