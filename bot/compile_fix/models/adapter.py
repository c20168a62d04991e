"""The base class of the API adapters: retries within one deadline, error messages, and prices."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from threading import Thread
from types import ModuleType
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlsplit

from compile_fix.deadline import Deadline
from compile_fix.errors import InfrastructureError
from compile_fix.models.protocol import Json
from compile_fix.records import ExitCause, Message, Reply, ToolSpec, Usage
from compile_fix.retry import TransientError, call_with_retries

MAX_ATTEMPTS = 6
INITIAL_RETRY_DELAY_SECONDS = 0.5
MAX_RETRY_DELAY_SECONDS = 120
MAX_REQUEST_SECONDS = 900
POLL_INTERVAL_SECONDS = 0.1  # between deadline checks
PROVIDER_KEY_NAMES = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")

# No SDK has an exception class for context overflow, and each server has its own message.
OVERFLOW_PATTERN = re.compile(r"prompt is too long|context[ _](length|size|window)|maximum model length", re.IGNORECASE)
_OPERATION_PATH = re.compile(r"/(chat/completions|responses|v1/messages)/?$")


@dataclass
class Adapter(ABC):
    """A model's HTTP API. The SDK is imported at the first call, since that takes up to two seconds."""

    name: str
    base_url: str | None = None  # None is the provider's own host
    key: str = field(default="", repr=False)
    token_ids: bool = False  # ask for the token ids and log-probabilities that training needs
    key_name: ClassVar[str]

    @property
    @abstractmethod
    def sdk(self) -> ModuleType: ...

    @abstractmethod
    def create_request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], schema: Json | None) -> Json: ...

    @abstractmethod
    def create_resource(self) -> Any:
        """Return the SDK's resource whose `create` method takes a request."""

    @abstractmethod
    def parse_reply(self, response: Json) -> Reply: ...

    @property
    def endpoint(self) -> str | None:
        """`base_url` without its query and its operation's path. The SDKs append that path to the whole URL."""
        return self.base_url and _OPERATION_PATH.sub("", self.base_url.partition("?")[0])

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.base_url or "").query))

    @property
    def extra_headers(self) -> Json:
        """The SDKs require a key, so without one they get a placeholder, and its header is omitted."""
        return {"Authorization": self.sdk.omit} if self.key_name in PROVIDER_KEY_NAMES and not self.key else {}

    @cached_property
    def resource(self) -> Any:
        try:
            return self.create_resource()
        except Exception as error:  # each cloud client raises its own types for a missing setting
            raise self._create_configuration_error(error) from error

    def preload_client(self) -> None:
        """Run the slow imports of the first call in advance."""
        with suppress(InfrastructureError):  # the first call raises it again
            _ = self.resource, self.compute_usage(0, 0)

    def send_request(self, request: Json, timeout: Any) -> Json:
        response = self.resource.create(**request, timeout=timeout, extra_headers=self.extra_headers)
        return dict(response.to_dict(warnings=False))

    def generate_reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        schema: Json | None = None,
        deadline: Deadline,
    ) -> Reply:
        request = self.create_request(messages, tools, schema)
        try:
            reply = self.parse_reply(self._send_with_retries(request, deadline))
        except self.sdk.APIError as error:
            raise self._convert_error(error) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            message = f"{self._server} sent a response that is not a model's reply; check the base URL."
            raise InfrastructureError(message, ExitCause.PROVIDER_FAULT) from error
        except InfrastructureError:
            raise
        except Exception as error:  # boto3 and google-auth resolve credentials during the request
            raise self._create_configuration_error(error) from error
        if reply.usage.input_tokens:
            return reply
        # Estimate the usage that the server omits, so that the token budget still applies.
        output = reply.message.content + "".join(str(call.arguments) for call in reply.message.tool_calls)
        return reply.replace(usage=self.compute_usage(len(str(request)) // 4, len(output) // 4))

    def compute_usage(self, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0) -> Usage:
        """`input_tokens` includes `cache_read` and `cache_write`."""
        import genai_prices

        tokens = genai_prices.Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=cache_read,
            cache_write_tokens=cache_write,
        )
        try:
            cost = float(genai_prices.calc_price(tokens, self.name).total_price)
        except LookupError, ValueError:
            cost = None
        return Usage(input_tokens=input_tokens, output_tokens=output_tokens, cached_tokens=cache_read, cost_usd=cost)

    def _send_with_retries(self, request: Json, deadline: Deadline) -> Json:
        def send_once() -> Json:
            timeout = self.sdk.Timeout(min(deadline.get_remaining_seconds() + 1, MAX_REQUEST_SECONDS), connect=10)
            try:
                return _call_with_deadline(deadline, self.send_request, request, timeout)
            except self.sdk.APIError as error:
                if _is_transient(error):
                    raise TransientError(type(error).__name__, _parse_retry_after(error)) from error
                raise

        try:
            return call_with_retries(
                send_once,
                max_attempts=MAX_ATTEMPTS,
                initial_delay=INITIAL_RETRY_DELAY_SECONDS,
                max_delay=MAX_RETRY_DELAY_SECONDS,
                deadline=deadline,
            )
        except TransientError as error:
            raise self._convert_error(error.__cause__) from error

    @property
    def _server(self) -> str:
        if not self.base_url:
            return f"The provider of {self.name}"
        return f"The model server at {urlsplit(self.base_url).netloc.rpartition('@')[2]}"

    def _create_configuration_error(self, error: Exception) -> InfrastructureError:
        detail = " ".join(str(error).split()).rstrip(".")
        return InfrastructureError(f"The client for {self.name} is not configured: {detail}.", ExitCause.PROVIDER_FAULT)

    def _convert_error(self, error: Any) -> InfrastructureError:
        status, detail = getattr(error, "status_code", None), self._get_server_message(error)
        if status == 413 or (status in (400, 422) and OVERFLOW_PATTERN.search(str(error.body))):
            return create_overflow_error(self.name)
        if status is None:
            problem = "could not be reached; check the base URL and the network"
        elif status == 401 and not self.extra_headers:
            problem = f"rejected the key; check {self.key_name}"
        elif status == 401:
            problem = f"requires a key; set {self.key_name} to one for this server, or select another API with --api"
        elif "anthropic-workspace-id" in str(error.body):
            problem = f"requires a workspace ID for this key ({detail}); set ANTHROPIC_WORKSPACE_ID"
        elif status == 402 or "insufficient_quota" in str(error.body):
            problem = "says that the account has no credit; check its billing"
        elif status == 404:
            problem = f"does not serve the model '{self.name}' ({detail}); check the model's name and the base URL"
        elif status == 429 or status >= 500:
            problem = f"is busy or down (HTTP {status}: {detail}); try again later"
        else:
            problem = f"refused the request (HTTP {status}: {detail})"
        return InfrastructureError(f"{self._server} {problem}.", ExitCause.PROVIDER_FAULT)

    def _get_server_message(self, error: Any) -> str:
        """Return the server's error message on one line, without the key that some servers echo."""
        detail = error.body
        while isinstance(detail, dict):
            detail = detail.get("error") or detail.get("message") or detail.get("detail")
        text = " ".join(str(detail or "no reason given").split())
        return (text.replace(self.key, "the key") if self.key else text)[:200].rstrip(".")


def create_overflow_error(model: str) -> InfrastructureError:
    message = f"The conversation no longer fits the context window of {model}; use a model with a larger one."
    return InfrastructureError(message, ExitCause.CONTEXT_OVERFLOW)


def _is_transient(error: Any) -> bool:
    status = getattr(error, "status_code", None)
    is_transient_status = status is None or status in (408, 409, 429) or status >= 500
    return is_transient_status and "insufficient_quota" not in str(error.body)


def _parse_retry_after(error: Any) -> float:
    try:
        return float(error.response.headers["retry-after"])
    except AttributeError, KeyError, ValueError:
        return 0


def _call_with_deadline[T](deadline: Deadline, function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` in a daemon thread, because neither SIGINT nor `deadline` interrupts a blocked socket."""
    future: Future[T] = Future()

    def run_function() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    Thread(target=run_function, daemon=True).start()
    while not wait([future], POLL_INTERVAL_SECONDS).done:
        deadline.raise_if_expired()
    return future.result()
