"""Conversations in the form that chat templates and trainers take."""

from collections.abc import Iterator
from typing import Any

from compile_fix.models.chat import format_chat_message
from compile_fix.records import Message, ToolCall
from compile_fix.training import signals
from compile_fix.trajectory.document import Trajectory

_TOKEN_FIELDS = ("prompt_token_ids", "completion_token_ids", "logprobs")


def list_chat_messages(trajectory: Trajectory) -> Iterator[dict[str, Any]]:
    """Yield the solver's conversation without the fixers' steps, which must not become training tokens."""
    for turn in trajectory.steps:
        if turn.source != "agent":
            yield {"role": turn.source, "content": turn.message}
        elif turn.by_model:
            calls = tuple(
                ToolCall(id=call.tool_call_id, name=call.function_name, arguments=call.arguments)
                for call in turn.tool_calls or ()
            )
            yield format_chat_message(Message(role="assistant", content=turn.message, tool_calls=calls))
            for output in turn.outputs:
                yield {"role": "tool", "content": output.content, "tool_call_id": output.source_call_id or ""}


def format_turns(trajectory: Trajectory) -> list[dict[str, Any]]:
    """Return each model turn. Its `messages` are those since the previous turn, and end with the model's reply."""
    messages, turns = list_chat_messages(trajectory), []
    weights = zip(signals.compute_weights(trajectory, 1), signals.compute_weights(trajectory, -1), strict=True)
    for turn, (positive, negative) in zip(trajectory.model_turns, weights, strict=True):
        new_messages = [next(messages)]
        while new_messages[-1]["role"] != "assistant":
            new_messages.append(next(messages))
        tokens = {name: getattr(turn.metrics, name) for name in _TOKEN_FIELDS}
        turns.append({"messages": new_messages, **tokens, "weights": {"positive": positive, "negative": negative}})
    return turns
