from threading import Event

import pytest

from compile_fix.deadline import Deadline, cancellation_event
from compile_fix.errors import AgentStoppedError, InfrastructureError
from compile_fix.models import Budget, adapter, parse_tool_call
from compile_fix.models.chat import ChatAdapter
from compile_fix.models.messages import MessagesAdapter
from compile_fix.models.responses import ResponsesAdapter
from compile_fix.records import ExitCause, Message, Reply, Usage
from compile_fix.settings import Settings
from tests.support.models import HttpResponse, ModelServer, Server

HELLO = [Message(role="user", content="Hello")]
KEY = "the-wrong-key"


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(adapter, "INITIAL_RETRY_DELAY_SECONDS", 0.001)


def capture_error(model, seconds=120):
    with pytest.raises(InfrastructureError) as raised:
        model.generate_reply(HELLO, deadline=Deadline(seconds))
    return raised.value


def create_error_response(status, message, **headers):
    return HttpResponse(status, {"error": {"message": message}}, headers)


@pytest.mark.parametrize("api", [MessagesAdapter, ResponsesAdapter, ChatAdapter])
@pytest.mark.parametrize(
    ("response", "words", "requests"),
    [
        (create_error_response(401, f"Incorrect API key: {KEY}"), "rejected the key; check", 1),
        (create_error_response(403, f"{KEY} may not"), "HTTP 403: the key may not", 1),
        (create_error_response(404, "no such model"), "does not serve the model 'm'", 1),
        (HttpResponse(429, {"error": {"message": "Pay.", "code": "insufficient_quota"}}), "no credit", 1),
        (create_error_response(429, "slow down", **{"Retry-After": "3600"}), "try again later", 1),
        (create_error_response(529, "overloaded"), "HTTP 529: overloaded", 6),
        (create_error_response(400, "anthropic-workspace-id is required"), "set ANTHROPIC_WORKSPACE_ID", 1),
        (HttpResponse(200, "<html>Sign in</html>"), "not a model's reply", 1),
        (HttpResponse(200, {"ok": True}), "not a model's reply", 1),
    ],
)
def test_a_failure_is_one_sentence(api, response, words, requests):
    with Server(lambda _: response) as server:
        fault = capture_error(api("m", server.url, KEY))
    assert words in str(fault)
    assert KEY not in str(fault)
    assert (fault.exit_cause, len(server.bodies)) == (ExitCause.PROVIDER_FAULT, requests)


@pytest.mark.parametrize("words", ["prompt is too long", "maximum context length is 8192", "exceed_context_size_error"])
def test_overflow_has_its_own_cause(words):
    with ModelServer(HttpResponse(400, {"error": {"message": "No.", "type": words}})) as server:
        assert capture_error(ChatAdapter("m", server.url)).exit_cause == ExitCause.CONTEXT_OVERFLOW


def test_a_server_that_is_gone():
    with ModelServer() as server:
        pass
    assert "could not be reached" in str(capture_error(ChatAdapter("m", server.url)))


def test_a_passing_fault_is_retried():
    with ModelServer(
        create_error_response(500, "oops"), create_error_response(429, "wait", **{"Retry-After": "0"}), "Hi"
    ) as server:
        assert ChatAdapter("m", server.url).generate_reply(HELLO, deadline=Deadline(120)).message.content == "Hi"


def test_the_deadline_ends_a_call_that_hangs():
    release = Event()
    with ModelServer(lambda _: release.wait() and "late") as server:
        assert capture_error(ChatAdapter("m", server.url), 0.5).exit_cause == ExitCause.SYSTEM_TIMEOUT
        release.set()


def test_cancelling_ends_a_call_that_hangs():
    release = Event()
    with ModelServer(lambda _: cancellation_event.set() or (release.wait() and "late")) as server:
        try:
            assert capture_error(ChatAdapter("m", server.url)).exit_cause == ExitCause.CANCELLED
        finally:
            cancellation_event.clear()
            release.set()


def test_a_server_without_structured_output_is_asked_in_words():
    with ModelServer(create_error_response(400, "response_format is unavailable"), "{}") as server:
        ChatAdapter("m", server.url, token_ids=True).generate_reply(
            HELLO, schema={"type": "object"}, deadline=Deadline(120)
        )
    assert set(server.bodies[1]) == {"model", "messages"}
    assert '{"type":"object"}' in server.requests[1].text


@pytest.mark.parametrize("arguments", ['{"path": ', "[1]", "null"])
def test_malformed_arguments_are_kept(arguments):
    call = parse_tool_call("read", arguments)
    assert (call.arguments, call.malformed) == ({}, arguments)


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ({"max_steps": 2}, ExitCause.STEP_BUDGET),
        ({"max_tokens": 200}, ExitCause.TOKEN_BUDGET),
        ({"max_cost": 0.5}, ExitCause.COST_BUDGET),
    ],
)
def test_budgets(limit, cause):
    budget = Budget(Settings(**limit))
    budget.record_usage(
        Reply(message=HELLO[0], model="m", usage=Usage(input_tokens=90, output_tokens=10, cost_usd=0.25))
    )
    budget.raise_if_exhausted()
    with pytest.raises(AgentStoppedError) as raised:
        budget.raise_if_exhausted(share=0.5)
    assert raised.value.exit_cause == cause


def test_an_unknown_price_is_not_passed_off_as_free():
    budget = Budget(Settings())
    assert budget.cost_usd == 0
    budget.record_usage(Reply(message=HELLO[0], model="m"))
    assert budget.cost_usd is None
