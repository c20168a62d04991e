"""The URL and the credentials of each request, as a loopback server receives them from the real SDK clients."""

import pytest

from compile_fix.deadline import Deadline
from compile_fix.errors import InfrastructureError
from compile_fix.models import create_models
from compile_fix.models.chat import ChatAdapter
from compile_fix.models.messages import MessagesAdapter
from compile_fix.models.responses import ResponsesAdapter
from compile_fix.records import Message
from compile_fix.settings import Settings
from tests.support.episodes import EDIT_TOOL
from tests.support.models import HttpResponse, Server

HELLO = [Message(role="user", content="Hello")]
REPLY_IN_EVERY_API = {
    "content": [{"type": "text", "text": "Hi"}],
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}],
    "choices": [{"message": {"content": "Hi"}}],
}


@pytest.fixture
def server():
    with Server(lambda _: HttpResponse(200, REPLY_IN_EVERY_API)) as server:
        server.origin = server.url.removesuffix("/v1")
        yield server


def send_request(**settings):
    model, _ = create_models(Settings(**settings))
    assert model.generate_reply(HELLO, [EDIT_TOOL], deadline=Deadline(120)).message.content == "Hi"


@pytest.mark.parametrize("path", ["", "/v1", "/v1/messages"])
def test_an_anthropic_key_and_its_workspace_reach_a_gateway(server, monkeypatch, path):
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    send_request(model="claude-sonnet-5-6", base_url=server.origin + path, anthropic_api_key="key")
    assert server.paths == ["/v1/messages"]
    assert [server.headers[0][name] for name in ("Authorization", "anthropic-workspace-id")] == [
        "Bearer key",
        "wrkspc_1",
    ]


@pytest.mark.parametrize("api", ["anthropic", "responses", "chat"])
def test_no_placeholder_is_sent_without_a_key(server, api):
    send_request(api=api, base_url=server.url)
    assert "Authorization" not in server.headers[0]


@pytest.mark.parametrize("operation", ["", "/chat/completions"])
def test_an_azure_url_keeps_its_query(server, operation):
    send_request(base_url=f"{server.origin}/openai/deployments/d{operation}?api-version=1", openai_api_key="key")
    assert (server.paths, server.headers[0]["api-key"]) == (
        ["/openai/deployments/d/chat/completions?api-version=1"],
        "key",
    )


def test_any_other_query_is_kept(server):
    send_request(base_url=f"{server.url}?tenant=a")
    assert server.paths == ["/v1/chat/completions?tenant=a"]


def test_tools_move_to_the_responses_api_if_the_server_requires_it():
    def create_response(body):
        refusal = HttpResponse(400, {"error": {"message": "To use function tools, use /v1/responses."}})
        return refusal if "messages" in body and "tools" in body else HttpResponse(200, REPLY_IN_EVERY_API)

    with Server(create_response) as server:
        model = ChatAdapter("gpt-6.2-sol", server.url)
        for tools in ([EDIT_TOOL], [EDIT_TOOL], []):
            assert model.generate_reply(HELLO, tools, deadline=Deadline(120)).message.content == "Hi"
    assert server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses", "/v1/chat/completions"]


@pytest.mark.parametrize(
    ("adapter", "native"),
    [
        (MessagesAdapter, [{"type": "thinking", "thinking": "Unfinished", "signature": "s"}]),
        (ResponsesAdapter, [{"type": "reasoning", "encrypted_content": "Unfinished"}]),
        (ChatAdapter, {"reasoning": "Unfinished"}),
    ],
)
def test_a_turn_with_only_thinking_is_not_sent_back(adapter, native):
    messages = [*HELLO, Message(role="assistant", native=native), *HELLO]
    assert "Unfinished" not in str(adapter("model").create_request(messages, (), None))


def test_bedrock_signs_with_aws_credentials(server, monkeypatch):
    for name, value in {"AWS_REGION": "eu-west-1", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    send_request(api="bedrock", model="anthropic.claude-sonnet-5-6", base_url=server.origin, anthropic_api_key="other")
    assert server.paths == ["/model/anthropic.claude-sonnet-5-6/invoke"]
    assert server.headers[0]["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=id/")
    assert server.bodies[0]["messages"][0]["content"][0]["cache_control"] == {"type": "ephemeral"}


def test_vertex_uses_application_default_credentials(server, monkeypatch):
    from google.oauth2.credentials import Credentials

    monkeypatch.setenv("CLOUD_ML_REGION", "global")
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "project")
    monkeypatch.setattr(Credentials, "refresh", lambda *_: None)
    monkeypatch.setattr("google.auth.default", lambda **_: (Credentials("token"), "project"))
    send_request(api="vertex", model="claude-sonnet-5-6", base_url=server.url)
    model_path = "/v1/projects/project/locations/global/publishers/anthropic/models/claude-sonnet-5-6"
    assert (server.paths, server.headers[0]["Authorization"]) == ([f"{model_path}:rawPredict"], "Bearer token")


def test_azure_serves_both_providers(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.origin)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "first")
    monkeypatch.setenv("ANTHROPIC_FOUNDRY_BASE_URL", f"{server.origin}/anthropic")
    monkeypatch.setenv("ANTHROPIC_FOUNDRY_API_KEY", "second")
    send_request(api="azure", model="my-deployment")
    send_request(api="azure", model="claude-sonnet-5-6")
    assert [path.partition("?")[0] for path in server.paths] == ["/openai/responses", "/anthropic/v1/messages"]
    assert [headers["api-key"] for headers in server.headers] == ["first", "second"]


def test_a_missing_cloud_setting_is_named(server, monkeypatch):
    for name in ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(InfrastructureError, match=r"not configured.*AZURE_OPENAI_API_KEY"):
        send_request(api="azure", model="my-deployment", base_url=server.origin)
