"""Implements the `Model` protocol with the model in training."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any

from trl.chat_template_utils import add_response_schema, parse_response, supports_tool_calling

from compile_fix.deadline import Deadline
from compile_fix.errors import InfrastructureError
from compile_fix.models import parse_tool_call
from compile_fix.models.adapter import POLL_INTERVAL_SECONDS, create_overflow_error
from compile_fix.models.chat import format_chat_message
from compile_fix.records import ExitCause, Message, Reply, ToolCall, ToolSpec, Usage

Tokens = list[int]
Sample = tuple[Tokens, list[float]]  # the tokens of one turn, and their log-probabilities

_TURN_END_MARKER = "END-OF-THE-LAST-TURN"
_TAGGED_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_TOOL_INSTRUCTIONS = 'Call a tool with <tool_call>{"name": ..., "arguments": {...}}</tool_call>. The tools:'


class ChatTemplate:
    """Converts messages to tokens and back. If the template has no tool support, the system prompt lists the tools."""

    def __init__(self, tokenizer: Any, stop_tokens: Sequence[int], options: dict[str, Any]) -> None:
        self._tokenizer, self._stop_tokens, self._options = tokenizer, stop_tokens, options
        self._supports_tools = supports_tool_calling(tokenizer)
        self._lock = Lock()  # a fast tokenizer serves one thread at a time
        with suppress(ValueError):
            add_response_schema(tokenizer)

    def encode_prompt(self, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> Tokens:
        chat = [format_chat_message(message) for message in messages]
        if tools and not self._supports_tools:
            chat[0]["content"] += "\n".join(["\n", _TOOL_INSTRUCTIONS, *(tool.model_dump_json() for tool in tools)])
        return self._encode_text(self._render_chat(chat, tools))

    def encode_continuation(self, last_token: int, messages: Sequence[Message]) -> Tokens:
        """Return the tokens of `messages`. The model's turn is never rendered again, which could change its tokens."""
        placeholders = [{"role": "user", "content": "."}, {"role": "assistant", "content": _TURN_END_MARKER}]
        text = self._render_chat([*placeholders, *map(format_chat_message, messages)])
        tokens = self._encode_text(text.partition(_TURN_END_MARKER)[2])
        return tokens[1:] if last_token in self._stop_tokens and tokens[0] in self._stop_tokens else tokens

    def decode_reply(self, prompt: Tokens, tokens: Tokens, tools: Sequence[ToolSpec]) -> Message:
        with self._lock:
            if self._supports_tools and getattr(self._tokenizer, "response_template", None):
                definitions = [tool.definition for tool in tools]
                parsed = parse_response(self._tokenizer, tokens, prefix=prompt, tools=definitions)
            else:
                parsed = {"content": self._tokenizer.decode(tokens, skip_special_tokens=True)}
        functions = [call.get("function", call) for call in parsed.get("tool_calls") or ()]
        calls = [parse_tool_call(function["name"], function["arguments"]) for function in functions]
        calls += map(_parse_tagged_call, _TAGGED_CALL.findall(parsed["content"]))
        return Message(role="assistant", content=_TAGGED_CALL.sub("", parsed["content"]), tool_calls=tuple(calls))

    def _render_chat(self, chat: list[dict[str, Any]], tools: Sequence[ToolSpec] = ()) -> str:
        if not self._supports_tools:
            chat = [turn | {"role": "user"} if turn["role"] == "tool" else turn for turn in chat]
        options = {"tools": [tool.definition for tool in tools] or None, **self._options}
        return str(self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False, **options))

    def _encode_text(self, text: str) -> Tokens:
        with self._lock:
            return list(self._tokenizer.encode(text, add_special_tokens=False))


def _parse_tagged_call(text: str) -> ToolCall:
    try:
        call = json.loads(text)
        return parse_tool_call(str(call["name"]), call.get("arguments", {}))
    except ValueError, LookupError, TypeError:
        return parse_tool_call("", text)


class Sampler:
    """Episodes run in threads, and the trainer's own thread generates for all of them in batches."""

    def __init__(
        self,
        generate: Callable[[list[Tokens]], list[Sample]],
        padding_prompt: Tokens,
        gather: Callable[[list[tuple[int, bool]]], list[tuple[int, bool]]],
    ) -> None:
        """`gather` concatenates the lists that all ranks pass to it."""
        self._generate, self._padding_prompt, self._gather = generate, padding_prompt, gather
        self._is_open = True
        self._requests: SimpleQueue[tuple[Tokens, Future[Sample]]] = SimpleQueue()

    def request_sample(self, prompt: Tokens, deadline: Deadline) -> Sample:
        future: Future[Sample] = Future()
        self._requests.put((prompt, future))
        # The wait does not count, because a batch takes as long as its slowest member.
        with deadline.pause_while_acquiring(self._wait_for_future(future)):
            if not future.done():
                raise InfrastructureError("The trainer stopped generating.", ExitCause.CANCELLED)
            return future.result()

    @contextmanager
    def _wait_for_future(self, future: Future[Sample]) -> Iterator[None]:
        while self._is_open and not wait([future], POLL_INTERVAL_SECONDS).done:
            pass
        yield

    def close(self) -> None:
        self._is_open = False

    def serve_requests(self, until: Callable[[], bool]) -> None:
        """Generate until `until` holds on every rank.

        `generate` is a collective operation, so all ranks call it together and with equally many prompts.
        """
        while True:
            is_done, batch = until(), []
            with suppress(Empty):
                while True:
                    batch.append(self._requests.get(timeout=POLL_INTERVAL_SECONDS))
            batch_sizes, done_flags = zip(*self._gather([(len(batch), is_done)]), strict=True)
            if all(done_flags):
                return
            if any(batch_sizes):
                padding = [self._padding_prompt] * (max(batch_sizes) - len(batch))
                samples = self._generate([prompt for prompt, _ in batch] + padding)
                for (_, future), sample in zip(batch, samples, strict=False):
                    future.set_result(sample)


@dataclass
class Policy:
    """One rollout's conversation, as an append-only sequence of tokens."""

    name: str
    template: ChatTemplate
    sampler: Sampler
    max_prompt_tokens: int
    tokens: Tokens = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    turns: list[range] = field(default_factory=list)  # the indexes of the sampled tokens
    _encoded_message_count: int = 0  # the messages that `tokens` holds

    def generate_reply(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec] = (),
        *,
        schema: dict[str, Any] | None = None,
        deadline: Deadline,
    ) -> Reply:
        deadline.raise_if_expired()
        if self.tokens:
            added = self.template.encode_continuation(self.tokens[-1], messages[self._encoded_message_count :])
        else:
            added = self.template.encode_prompt(messages, tools)
        prompt = self.tokens + added
        if len(prompt) > self.max_prompt_tokens:
            raise create_overflow_error(self.name)
        completion, logprobs = self.sampler.request_sample(prompt, deadline)
        self.tokens = prompt + completion
        self.logprobs += [0.0] * len(added) + (logprobs or [0.0] * len(completion))
        self.turns.append(range(len(prompt), len(self.tokens)))
        self._encoded_message_count = len(messages) + 1
        return Reply(
            message=self.template.decode_reply(prompt, completion, tools),
            model=self.name,
            usage=Usage(input_tokens=len(prompt), output_tokens=len(completion), cost_usd=0),
            prompt_token_ids=tuple(prompt),
            completion_token_ids=tuple(completion),
            logprobs=tuple(logprobs) or None,
        )

    def expand_weights(self, weights: Sequence[float]) -> list[float]:
        """Return each turn's weight for its sampled tokens, and 0 for all other tokens."""
        token_weights = [0.0] * len(self.tokens)
        for turn, weight in zip(self.turns, weights, strict=True):
            token_weights[turn.start : turn.stop] = [weight] * len(turn)
        return token_weights
