import subprocess
import sys

import pytest

from compile_fix.deadline import Deadline
from compile_fix.errors import InvalidInputError
from compile_fix.models import create_models
from compile_fix.records import Message
from compile_fix.settings import Settings
from tests.support.models import ModelServer

ANTHROPIC, OPENAI = {"anthropic_api_key": "a"}, {"openai_api_key": "o"}
LOCAL, REMOTE = "http://localhost:8000/v1", "https://models.example.com/v1"
CLAUDE, GPT = ("MessagesAdapter", "claude-sonnet-5-6", None, "a"), ("ResponsesAdapter", "gpt-6.2-sol", None, "o")


def describe_models(settings, **options):
    models = create_models(Settings(**settings), **options)
    return [model and (type(model).__name__, model.name, model.base_url, model.key) for model in models]


@pytest.mark.parametrize(
    ("settings", "solver", "judge"),
    [
        ({}, None, None),
        (ANTHROPIC | {"model": "none"}, None, None),
        (ANTHROPIC | OPENAI, CLAUDE, CLAUDE),
        (OPENAI, GPT, GPT),
        (OPENAI | {"judge_model": "none"}, GPT, None),
        (OPENAI | {"model": "none", "judge_model": "gpt-6.2-sol"}, None, GPT),
        (ANTHROPIC | OPENAI | {"judge_model": "gpt-6.2-sol"}, CLAUDE, GPT),
        (ANTHROPIC | {"base_url": LOCAL}, ("ChatAdapter", "default", LOCAL, ""), ("ChatAdapter", "default", LOCAL, "")),
        (ANTHROPIC | {"base_url": REMOTE, "model": "claude-x"}, *[("MessagesAdapter", "claude-x", REMOTE, "a")] * 2),
        (OPENAI | {"base_url": REMOTE, "model": "claude-x"}, *[("ChatAdapter", "claude-x", REMOTE, "o")] * 2),
        (OPENAI | {"judge_base_url": REMOTE, "judge_model": "j"}, GPT, ("ChatAdapter", "j", REMOTE, "")),
        (
            OPENAI | {"model": "m", "base_url": LOCAL, "judge_base_url": REMOTE},
            ("ChatAdapter", "m", LOCAL, ""),
            ("ChatAdapter", "m", REMOTE, "o"),
        ),
    ],
)
def test_models_and_their_keys(settings, solver, judge):
    assert describe_models(settings) == [solver, judge]


@pytest.mark.parametrize(
    ("settings", "judge"),
    [
        (ANTHROPIC, None),
        ({"base_url": LOCAL}, None),
        (OPENAI | {"base_url": LOCAL}, None),
        (ANTHROPIC | {"base_url": LOCAL}, CLAUDE),
        (OPENAI | {"base_url": LOCAL, "judge_model": "gpt-6.2-sol"}, GPT),
        ({"base_url": LOCAL, "judge_model": "j"}, ("ChatAdapter", "j", LOCAL, "")),
        (OPENAI | {"base_url": REMOTE, "judge_model": "j"}, ("ChatAdapter", "j", REMOTE, "o")),
    ],
)
def test_the_policy_never_judges_by_default(settings, judge):
    assert describe_models(settings, training=True)[1] == judge


@pytest.mark.parametrize(("key", "sent"), [("sk-proj-issued-by-openai", None), ("the-servers", "Bearer the-servers")])
def test_a_key_of_openais_stays_away_from_other_servers(monkeypatch, key, sent):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with ModelServer("Hi") as server:
        model, _ = create_models(Settings(base_url=server.url))
        model.generate_reply([Message(role="user", content="Hello")], deadline=Deadline(120))
    assert server.headers[0]["Authorization"] == sent


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (OPENAI | {"model": "claude-opus-5-6"}, "needs ANTHROPIC_API_KEY"),
        ({"api": "bedrock"}, "needs --model"),
        ({"base_url": "localhost:8000"}, "needs http"),
        ({"base_url": "http://localhost:port/v1"}, "needs http"),
        ({"openai_api_key": "two\nlines"}, "paste it again"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(InvalidInputError, match=words):
        describe_models(settings)


def test_no_sdk_is_imported_before_the_first_call():
    script = (
        "import sys; from compile_fix import models, settings;"
        "models.create_models(settings.Settings(openai_api_key='o'));"
        "print({'anthropic', 'openai', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
