"""Creates the models that the settings name, and assigns each API key to one host."""

import os
import re
from dataclasses import replace
from urllib.parse import urlsplit

from compile_fix.errors import InvalidInputError
from compile_fix.models.adapter import Adapter
from compile_fix.models.chat import ChatAdapter
from compile_fix.models.cloud import AzureAdapter, BedrockAdapter, FoundryAdapter, VertexAdapter
from compile_fix.models.messages import MessagesAdapter
from compile_fix.models.responses import ResponsesAdapter
from compile_fix.settings import Settings

APIS: dict[str, type[Adapter]] = {"anthropic": MessagesAdapter, "responses": ResponsesAdapter, "chat": ChatAdapter}
CLOUD_APIS: dict[str, type[Adapter]] = {"bedrock": BedrockAdapter, "vertex": VertexAdapter, "azure": AzureAdapter}
DEFAULT_MODELS = {MessagesAdapter.key_name: "claude-sonnet-5-6", ResponsesAdapter.key_name: "gpt-6.2-sol"}
PROVIDER_APIS = {"api.anthropic.com": "anthropic", "api.openai.com": "responses"}
FAMILIES = {"claude": MessagesAdapter.key_name, "gpt": ResponsesAdapter.key_name}
DEFAULT_SERVED_MODEL = "default"  # a server with one model accepts any name
BASE_URL_PATTERN = re.compile(r"https?://([^\s/@]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?")
OPENAI_KEY_PREFIXES = ("sk-proj-", "sk-svcacct-", "sk-admin-")


def create_models(settings: Settings, *, training: bool = False) -> tuple[Adapter | None, Adapter | None]:
    """Return the solver and the judge. With `training`, the solver requests token ids and is not the default judge."""
    keys = {
        MessagesAdapter.key_name: settings.anthropic_api_key.get_secret_value(),
        ResponsesAdapter.key_name: settings.openai_api_key.get_secret_value(),
    }
    solver = _create_adapter(settings.model, settings.base_url, settings.api, keys)
    judge = _create_training_judge(settings, solver, keys) if training else _create_judge(settings, keys)
    models = [model for model in (solver, judge) if model]
    for model in models:
        model.key = _select_key(model, models, keys.get(model.key_name, ""))
    return solver and replace(solver, token_ids=training), judge


def _create_judge(settings: Settings, keys: dict[str, str]) -> Adapter | None:
    # A judge with its own server is independent of `--model none`.
    default_name = None if settings.judge_base_url and settings.model == "none" else settings.model
    url = settings.judge_base_url or settings.base_url
    return _create_adapter(settings.judge_model or default_name, url, settings.api, keys)


def _create_training_judge(settings: Settings, policy: Adapter | None, keys: dict[str, str]) -> Adapter | None:
    name, url = settings.judge_model, settings.judge_base_url
    if name or url:
        # A provider's model uses the provider's host, and any other model the policy's server.
        if not url and any(str(name).startswith(family) and keys[key_name] for family, key_name in FAMILIES.items()):
            return _create_adapter(name, None, None, keys)
        return _create_adapter(name, url or settings.base_url, settings.api, keys)
    # With a base URL, OPENAI_API_KEY may belong to that server.
    judge = _create_adapter(None, None, None, keys | {ResponsesAdapter.key_name: ""} if settings.base_url else keys)
    return None if judge and policy and judge.name == policy.name else judge


def _create_adapter(name: str | None, url: str | None, api: str | None, keys: dict[str, str]) -> Adapter | None:
    if name == "none":
        return None
    if url and not BASE_URL_PATTERN.fullmatch(url):
        raise InvalidInputError("A base URL needs http:// or https:// and a host, as in http://localhost:8000/v1.")
    if api in CLOUD_APIS:
        if not name:
            raise InvalidInputError(f"--api {api} needs --model, with that cloud's model ID or deployment name.")
        return (FoundryAdapter if api == "azure" and name.startswith("claude") else CLOUD_APIS[api])(name, url)
    if url:
        adapter = APIS[api or _infer_server_api(name or "", url, keys)]
        is_provider = urlsplit(url).netloc in PROVIDER_APIS
        return adapter(name or (DEFAULT_MODELS[adapter.key_name] if is_provider else DEFAULT_SERVED_MODEL), url)
    if not name and not any(keys.values()):
        return None
    anthropic = name.startswith("claude") if name else bool(keys[MessagesAdapter.key_name])
    adapter = APIS[api or ("anthropic" if anthropic else "responses")]
    name = name or DEFAULT_MODELS[adapter.key_name]
    if not keys[adapter.key_name]:
        raise InvalidInputError(f"The model '{name}' needs {adapter.key_name}, or the base URL of its server.")
    return adapter(name)


def _infer_server_api(name: str, url: str, keys: dict[str, str]) -> str:
    """A Claude model with only an Anthropic key means a gateway to the Messages API."""
    is_gateway = name.startswith("claude") and keys[MessagesAdapter.key_name] and not keys[ResponsesAdapter.key_name]
    return PROVIDER_APIS.get(urlsplit(url).netloc, "anthropic" if is_gateway else "chat")


def _select_key(model: Adapter, models: list[Adapter], key: str) -> str:
    """Return `key` for one host only: its provider's if that is in use, else an HTTPS server before any other."""
    if not key.isascii() or any(character.isspace() for character in key):
        raise InvalidInputError(f"{model.key_name} contains whitespace or non-ASCII characters; paste it again.")
    if model.base_url is None:
        return key
    urls = [other.base_url for other in models if other.key_name == model.key_name]
    if None in urls:
        return ""
    host = urlsplit(model.base_url).netloc
    if key.startswith(OPENAI_KEY_PREFIXES):
        key_url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com"
    else:
        key_url = min(filter(None, urls), key=lambda url: not url.startswith("https://"))
    return key if host == urlsplit(key_url).netloc else ""
