"""Pins what each adapter sends, and what it makes of the answers.

The cassettes were recorded against a local server that gives the answers below, not against the providers. A request
that differs from the recorded one fails. To record again, delete the cassette and run with RECORD=1.
"""

import os
from pathlib import Path

import pytest
import vcr

from compile_fix.deadline import Deadline
from compile_fix.models.chat import ChatAdapter
from compile_fix.models.messages import MessagesAdapter
from compile_fix.models.responses import ResponsesAdapter
from compile_fix.records import Message, ToolSpec
from tests.support.models import HttpResponse, Server

READ = ToolSpec(
    name="read",
    description="Reads a file.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
SCHEMA = {"type": "object", "properties": {"accept": {"type": "boolean"}}, "required": ["accept"]}
THINKING = {"type": "thinking", "thinking": "Look first.", "signature": "signed"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
ANSWER = '{"accept": true}'

ANSWERS = {
    MessagesAdapter: [
        {
            "content": [THINKING, {"type": "tool_use", "id": "call_1", "name": "read", "input": {"path": "a.c"}}],
            "stop_reason": "tool_use",
            "usage": {
                "input_tokens": 400,
                "cache_read_input_tokens": 600,
                "cache_creation_input_tokens": None,
                "output_tokens": 100,
            },
        },
        {"content": [{"type": "text", "text": ANSWER}], "stop_reason": "end_turn"},
    ],
    ResponsesAdapter: [
        {
            "status": "completed",
            "output": [
                REASONING,
                {"type": "function_call", "call_id": "call_1", "name": "read", "arguments": '{"path": "a.c"}'},
            ],
            "usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 100},
        },
        {"output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}]},
    ],
    ChatAdapter: [
        {
            "prompt_token_ids": [1, 2, 3],
            "choices": [
                {
                    "finish_reason": "stop",
                    "token_ids": [4, 5],
                    "logprobs": {"content": [{"token": "a", "logprob": -0.5}, {"token": "b", "logprob": -0.25}]},
                    "message": {
                        "content": None,
                        "reasoning": "Look first.",
                        "tool_calls": [{"id": "call_1", "function": {"name": "read", "arguments": '{"path": "a.c"}'}}],
                    },
                }
            ],
            "usage": {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 600}, "completion_tokens": 100},
        },
        {"choices": [{"finish_reason": "stop", "message": {"content": ANSWER}}]},
    ],
}


def without_machine(request):
    request.uri = f"http://127.0.0.1{request.path}"
    request.headers = {"Content-Type": "application/json"}
    return request


def without_server(response):
    return response | {"headers": {"Content-Type": ["application/json"]}}


def run_conversation(adapter, name):
    """A tool call, then a structured answer. Returns the replies and the second request."""
    answers = iter(ANSWERS[adapter])
    cassette = vcr.use_cassette(
        str(Path(__file__).parent / "cassettes" / f"{adapter.__name__.removesuffix('Adapter').lower()}.yaml"),
        record_mode="once" if os.environ.get("RECORD") else "none",
        match_on=("method", "path", "body"),
        before_record_request=without_machine,
        before_record_response=without_server,
    )
    with Server(lambda _: HttpResponse(200, next(answers))) as server, cassette:
        url = server.url.removesuffix("/v1") if adapter is MessagesAdapter else server.url
        model = adapter(name, url, "test-key", token_ids=True)
        messages = [Message(role="system", content="Repair."), Message(role="user", content="a.c:1: error")]
        first = model.generate_reply(messages, [READ], deadline=Deadline(120))
        messages += [first.message, Message(role="tool", content="int a", tool_call_id="call_1")]
        second = model.generate_reply(messages, [READ], schema=SCHEMA, deadline=Deadline(120))
    assert [(call.name, call.arguments) for call in first.message.tool_calls] == [("read", {"path": "a.c"})]
    assert (first.usage.input_tokens, first.usage.cached_tokens, first.usage.output_tokens) == (1000, 600, 100)
    assert second.message.content == ANSWER
    assert second.usage.input_tokens > 0, "tokens are estimated when the server counts none"
    return first, model.create_request(messages, [READ], SCHEMA)


def test_messages():
    reply, request = run_conversation(MessagesAdapter, "claude-sonnet-5-6")
    assert request["messages"][1]["content"][0] == THINKING
    assert request["cache_control"] == {"type": "ephemeral"}
    assert 0.0018 < reply.usage.cost_usd < 0.003, "cached tokens cost less than the others"


def test_responses():
    reply, request = run_conversation(ResponsesAdapter, "gpt-6.2-sol")
    assert REASONING in request["input"]
    assert request["store"] is False
    assert 0.0018 < reply.usage.cost_usd < 0.003


def test_chat_completions():
    reply, request = run_conversation(ChatAdapter, "a-local-model")
    assert request["messages"][2]["reasoning"] == "Look first."
    assert (reply.prompt_token_ids, reply.completion_token_ids, reply.logprobs) == ((1, 2, 3), (4, 5), (-0.5, -0.25))
    assert reply.usage.cost_usd is None


@pytest.mark.parametrize(
    ("adapter", "response", "stop"),
    [
        (MessagesAdapter, {"content": [], "stop_reason": "refusal"}, "refusal"),
        (MessagesAdapter, {"content": [], "stop_reason": "max_tokens"}, "length"),
        (
            ResponsesAdapter,
            {"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]},
            "refusal",
        ),
        (ResponsesAdapter, {"output": [], "incomplete_details": {"reason": "max_output_tokens"}}, "length"),
        (ChatAdapter, {"choices": [{"message": {}, "finish_reason": "content_filter"}]}, "refusal"),
        (ChatAdapter, {"choices": [{"message": {}, "finish_reason": "length"}]}, "length"),
    ],
)
def test_stop_reasons(adapter, response, stop):
    assert adapter("model").parse_reply(response).stop == stop


def test_an_empty_turn_is_not_sent_back_to_anthropic():
    detail = [
        Message(role="user", content="a"),
        Message(role="assistant", native=[]),
        Message(role="user", content="b"),
    ]
    assert [turn["role"] for turn in MessagesAdapter("model").create_request(detail, (), None)["messages"]] == ["user"]
