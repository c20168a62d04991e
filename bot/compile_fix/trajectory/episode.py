"""Records an episode as it happens."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

from compile_fix.records import Message, Reply, Result, ToolSpec
from compile_fix.trajectory.document import Call, Conversation, Extra, Facts, Metrics, Output, Trajectory, Turn
from compile_fix.trajectory.redaction import Redactor
from compile_fix.trajectory.store import save_trajectory


class Episode:
    """Text is redacted once, when it is recorded, and the file is replaced after every change."""

    def __init__(
        self, store: Path, secrets: Sequence[str] = (), *, name: str = "", earlier: Trajectory | None = None
    ) -> None:
        """`earlier` is a stored episode to add to."""
        name = name or f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{uuid.uuid4().hex[:10]}"
        self.path = store.absolute() / f"{name}.json"
        self.redactor = Redactor(secrets)
        self.trajectory = earlier or Trajectory(trajectory_id=name, extra=Extra(compile_fix=Facts()))
        self.main_transcript = Transcript(self, self.trajectory)
        self._lock = Lock()

    def create_transcript(self, role: str) -> Transcript:
        with self._lock:
            others = self.trajectory.subagent_trajectories
            others.append(conversation := Conversation(trajectory_id=f"{role}-{len(others) + 1}"))
            conversation.agent.extra["role"] = role
        return Transcript(self, conversation)

    def record_result(self, result: Result) -> None:
        """A result without a task, such as that of a late error, keeps the task recorded before."""
        with self.edit_trajectory() as trajectory:
            previous = trajectory.facts.result
            task = result.task or (previous.task if previous else None)
            trajectory.facts.result = self.redactor.redact_record(result.replace(task=task, trajectory=None))

    def add_notes(self, **facts: Any) -> None:
        with self.edit_trajectory() as trajectory:
            trajectory.facts.notes |= self.redactor.redact_data(facts)

    @contextmanager
    def edit_trajectory(self) -> Iterator[Trajectory]:
        with self._lock:
            yield self.trajectory
            save_trajectory(self.trajectory, self.path)


class Transcript:
    """One conversation of an episode."""

    def __init__(self, episode: Episode, conversation: Conversation) -> None:
        self._episode = episode
        self._redact = episode.redactor.redact_data
        self._agent = conversation.agent
        self._turns = conversation.steps
        self._masked = False  # token ids would reveal the redacted text

    def record_tools(self, tools: Sequence[ToolSpec], prompt_hash: str) -> None:
        with self._episode.edit_trajectory():
            self._agent.tool_definitions = [tool.definition for tool in tools]
            self._agent.extra["prompt_hash"] = prompt_hash

    def record_message(self, message: Message) -> None:
        """Record a system or user message, or the result of one of the last reply's tool calls."""
        content = self._redact(message.content)
        self._masked |= content != message.content
        if message.role != "tool":
            turn = Turn(source="system" if message.role == "system" else "user", message=content)
            turn.facts.diagnostic_count = message.diagnostic_count
            self._append_turn(turn)
            return
        with self._episode.edit_trajectory():
            turn = next(turn for turn in reversed(self._turns) if turn.by_model)
            output = Output(source_call_id=self._redact(message.tool_call_id), content=content)
            turn.add_output(output)
            if message.is_error:
                turn.facts.failed_calls.append(output.source_call_id or "")
            if message.diagnostic_count is not None:
                turn.facts.diagnostic_count = message.diagnostic_count

    def record_reply(self, reply: Reply) -> None:
        original = reply.message.replace(native=None)
        message = self._episode.redactor.redact_record(original)
        self._masked |= message.model_dump() != original.model_dump()
        calls = [Call(tool_call_id=c.id, function_name=c.name, arguments=c.arguments) for c in message.tool_calls]
        metrics = Metrics(
            prompt_tokens=reply.usage.input_tokens,
            completion_tokens=reply.usage.output_tokens,
            cached_tokens=reply.usage.cached_tokens,
            cost_usd=reply.usage.cost_usd,
            prompt_token_ids=None if self._masked else reply.prompt_token_ids,
            completion_token_ids=None if self._masked else reply.completion_token_ids,
            logprobs=None if self._masked else reply.logprobs,
        )
        self._agent.model_name = reply.model
        turn = Turn(
            source="agent",
            model_name=reply.model,
            message=message.content,
            tool_calls=calls or None,
            metrics=metrics,
            llm_call_count=1,
        )
        turn.facts.malformed = {call.id: call.malformed for call in message.tool_calls if call.malformed is not None}
        self._append_turn(turn)

    def record_scripted_step(self, name: str, arguments: dict[str, Any], result: str) -> None:
        """Record a step that no model took, such as a fixer's."""
        id = f"scripted_{len(self._turns) + 1}"
        call = Call(tool_call_id=id, function_name=name, arguments=self._redact(arguments))
        turn = Turn(source="agent", message="", tool_calls=[call], llm_call_count=0)
        turn.add_output(Output(source_call_id=id, content=self._redact(result)))
        self._append_turn(turn)

    def _append_turn(self, turn: Turn) -> None:
        with self._episode.edit_trajectory():
            turn.step_id = len(self._turns) + 1
            self._turns.append(turn)
