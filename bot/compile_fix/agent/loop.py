"""The one agent loop. A role consists of a prompt, tools and a function that checks each turn."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError

from compile_fix import log
from compile_fix.agent.prompts import compute_prompt_hash, render_prompt, render_system_prompt
from compile_fix.agent.session import Session
from compile_fix.agent.tool import Tool, create_schema, format_validation_error
from compile_fix.errors import AgentStoppedError, InvalidInputError
from compile_fix.models import Model
from compile_fix.records import ExitCause, Message, Reply, ToolCall
from compile_fix.trajectory.episode import Transcript

MAX_TOOL_CALLS_PER_TURN = 40
MAX_REPEATED_TURNS = 3  # consecutive identical or malformed turns that end the episode
_TRUNCATION_FEEDBACK = Message(role="user", content="Your reply was cut off at the length limit. Send a shorter one.")


@dataclass(frozen=True)
class Done[T]:
    value: T


class Agent:
    """One append-only conversation."""

    def __init__(
        self,
        session: Session,
        role: str,
        *,
        model: Model | None = None,
        tools: Sequence[Tool] = (),
        transcript: Transcript | None = None,
    ) -> None:
        model = model or session.model
        assert model, "an agent needs a model"
        self.session, self.role, self.model = session, role, model
        self.budget_fraction = 1.0  # of the session's budget
        self.tools = {tool.name: tool for tool in tools}
        self.messages: list[Message] = []
        self._tool_specs = [tool.spec for tool in tools]
        self._tool_call_history: list[object] = []
        self._malformed_turn_count = 0
        self._transcript = transcript or session.episode.create_transcript(role)
        self._system_messages = [Message(role="system", content=text) for text in [render_system_prompt(role)] if text]

    def render_prompt(self, **values: object) -> str:
        return render_prompt(self.role, **values)

    def prefetch_reply(self, prompt: str) -> None:
        """Send `prompt` in the background. The first conversation that starts with it gets the reply."""
        messages = [*self._system_messages, self._redact_message(Message(role="user", content=prompt))]
        reply = ThreadPoolExecutor().submit(self._request_reply, messages)
        self.session.prefetched_replies[messages[-1].content] = reply

    def run_until_done[T](
        self,
        message: Message,
        check_turn: Callable[[Message], Done[T] | Message | None],
        schema: dict[str, Any] | None = None,
    ) -> T:
        """Send `message`, then take turns. `check_turn` returns the result, a message to send, or None to continue."""
        if not self.messages:
            self._transcript.record_tools(self._tool_specs, compute_prompt_hash(self.role))
            for system_message in self._system_messages:
                self._append_message(system_message)
        feedback: Done[T] | Message | None = message
        while not isinstance(feedback, Done):
            if feedback:
                self._append_message(feedback)
            reply = self._take_turn(schema)
            self._run_tools(reply)
            feedback = _TRUNCATION_FEEDBACK if reply.stop == "length" else check_turn(reply.message)
        return feedback.value

    def request_answer[T: BaseModel](self, prompt: str, answer_type: type[T]) -> T:
        """Take turns until the model replies with JSON that is a valid `answer_type`."""
        failure_count = 0

        def parse_answer(reply: Message) -> Done[T] | Message | None:
            nonlocal failure_count
            if reply.tool_calls:
                return None
            try:
                return Done(answer_type.model_validate_json(_strip_code_fence(reply.content)))
            except ValidationError as error:
                if (failure_count := failure_count + 1) == MAX_REPEATED_TURNS:
                    reason = f"The model gave no valid JSON answer in {failure_count} turns."
                    raise AgentStoppedError(reason, ExitCause.MALFORMED_TOOL_CALLS) from None
                keys, problem = ", ".join(answer_type.model_fields), format_validation_error(error)
                return Message(role="user", content=f"Reply with one JSON object with the keys {keys}: {problem}")

        schema = create_schema(answer_type, strict=True)
        return self.run_until_done(Message(role="user", content=prompt), parse_answer, schema)

    def _request_reply(self, messages: list[Message], schema: dict[str, Any] | None = None) -> Reply:
        session = self.session
        session.budget.raise_if_exhausted(self.budget_fraction * session.budget_fraction)
        session.deadline.raise_if_expired(session.reserve_seconds)
        log.info("asking the model", role=self.role, model=self.model.name)
        reply = self.model.generate_reply(messages, self._tool_specs, schema=schema, deadline=session.deadline)
        session.budget.record_usage(reply)
        return reply

    def _take_turn(self, schema: dict[str, Any] | None) -> Reply:
        prefetched = self.session.prefetched_replies.pop(self.messages[-1].content, None)
        reply = prefetched.result() if prefetched else self._request_reply(self.messages, schema)
        self._transcript.record_reply(reply)
        self.messages.append(reply.message)
        calls = reply.message.tool_calls
        if reply.stop == "refusal":
            raise AgentStoppedError("The model refused the task.", ExitCause.REFUSED)
        if len(calls) > MAX_TOOL_CALLS_PER_TURN:
            raise AgentStoppedError(f"The model made {len(calls)} tool calls at once.", ExitCause.TOO_MANY_TOOL_CALLS)
        if calls:
            self._tool_call_history.append([(call.name, call.arguments, call.malformed) for call in calls])
            if _ends_in_cycle(self._tool_call_history):
                raise AgentStoppedError("The model repeated the same tool calls.", ExitCause.REPETITION)
        return reply

    def _run_tools(self, reply: Reply) -> None:
        """The calls of a truncated reply are not run, because they may be only part of a repair."""
        calls, is_truncated = reply.message.tool_calls, reply.stop == "length"
        is_well_formed = not calls and not is_truncated
        for call in calls:
            message = Message(role="tool", tool_call_id=call.id)
            try:
                if is_truncated:
                    raise InvalidInputError("The call was not run.")
                tool, arguments = self._validate_call(call)
                is_well_formed = True
                result = tool.run(arguments)
                message = message.replace(content=result.text, diagnostic_count=result.diagnostic_count)
            except InvalidInputError as error:
                message = message.replace(content=f"error: {error}", is_error=True)
            self._append_message(message)
        self._malformed_turn_count = 0 if is_well_formed else self._malformed_turn_count + 1
        if self._malformed_turn_count == MAX_REPEATED_TURNS:
            reason = f"The model sent malformed or truncated replies in {MAX_REPEATED_TURNS} consecutive turns."
            raise AgentStoppedError(reason, ExitCause.MALFORMED_TOOL_CALLS)

    def _validate_call(self, call: ToolCall) -> tuple[Tool, BaseModel]:
        if call.name not in self.tools:
            raise InvalidInputError(f"There is no tool {call.name!r}; there are {', '.join(self.tools) or 'none'}.")
        if call.malformed is not None:
            raise InvalidInputError("The arguments are not a JSON object.")
        tool = self.tools[call.name]
        try:
            return tool, tool.arguments.model_validate(call.arguments)
        except ValidationError as error:
            raise InvalidInputError(format_validation_error(error)) from None

    def _redact_message(self, message: Message) -> Message:
        # File names and diffs may contain bytes that are not UTF-8.
        content = message.content.encode(errors="replace").decode()
        return message.replace(content=self.session.episode.redactor.redact_text(content))

    def _append_message(self, message: Message) -> None:
        self.messages.append(message := self._redact_message(message))
        self._transcript.record_message(message)


def _ends_in_cycle(turns: list[object]) -> bool:
    """Return whether `turns` ends in `MAX_REPEATED_TURNS` repetitions of a sequence of up to three turns."""
    return any(turns[-period * MAX_REPEATED_TURNS :] == turns[-period:] * MAX_REPEATED_TURNS for period in (1, 2, 3))


def _strip_code_fence(text: str) -> str:
    """A server that cannot enforce a schema lets the model wrap its JSON in a code fence."""
    return text.strip().removeprefix("```json").strip("`")
