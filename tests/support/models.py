"""Scripted models, in process and behind a loopback Chat Completions server.

A script's entries are used in order:

    "text"                      a plain reply
    {"accepted": True}          that object as JSON, for a structured answer
    create_tool_call(...)       a tool call; a list of them makes one turn, and may start with text
    an exception                raised (in process only)
    HttpResponse(429, {...})    that response (behind the server only)
    a function                  is given the messages and returns any of the above; last in a script, it stays
"""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from compile_fix.errors import InfrastructureError
from compile_fix.models import parse_tool_call
from compile_fix.records import ExitCause, Message, Reply, ToolCall, Usage


def create_tool_call(tool, /, **arguments):
    return ToolCall(id="", name=tool, arguments=arguments)


@dataclass
class HttpResponse:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


class Request(NamedTuple):
    messages: list
    tools: list
    schema: dict | None

    @property
    def text(self):
        return "\n".join(message.content for message in self.messages)


class ScriptedModel:
    """Records each request in `requests`. An exhausted script is a provider fault."""

    def __init__(self, *script, name="scripted", cost_usd=0.001, delay=0):
        self.name, self.cost_usd, self.delay = name, cost_usd, delay
        self.script = list(script)
        self.requests = []
        self._lock = threading.Lock()

    def generate_reply(self, messages, tools=(), *, schema=None, deadline):
        deadline.get_remaining_seconds()
        entry = self.create_reply(Request(list(messages), list(tools), schema))
        if isinstance(entry, Exception):
            raise entry
        return entry

    def create_reply(self, request):
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
            if not self.script:
                return InfrastructureError(
                    f"The script of {self.name} ran out at request {number}.", ExitCause.PROVIDER_FAULT
                )
            is_repeated = len(self.script) == 1 and callable(self.script[0])
            entry = self.script[0] if is_repeated else self.script.pop(0)
        time.sleep(self.delay)
        entry = entry(request.messages) if callable(entry) else entry
        if isinstance(entry, Exception | HttpResponse | Reply):
            return entry
        parts = entry if isinstance(entry, list) else [json.dumps(entry) if isinstance(entry, dict) else entry]
        calls = [part for part in parts if isinstance(part, ToolCall)]
        message = Message(
            role="assistant",
            content="".join(part for part in parts if isinstance(part, str)),
            tool_calls=[call.replace(id=f"call_{number}_{i}") for i, call in enumerate(calls)],
        )
        usage = Usage(input_tokens=len(request.text) // 4 + 1, output_tokens=10, cost_usd=self.cost_usd)
        return Reply(message=message, model=self.name, usage=usage)


class Server:
    """Answers each POST with `respond(body)`, an `HttpResponse`. Keeps `bodies`, `headers` and `paths`."""

    def __init__(self, respond):
        self.bodies, self.headers, self.paths = [], [], []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                server.bodies.append(body)
                server.paths.append(self.path)
                server.headers.append(self.headers)
                response = respond(body)
                is_text = isinstance(response.body, str)
                data = (response.body if is_text else json.dumps(response.body)).encode()
                self.send_response(response.status)
                headers = {"Content-Type": "text/html" if is_text else "application/json", "Content-Length": len(data)}
                for name, value in (headers | response.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 64

        self._listener = Listener(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._listener.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()


class ModelServer(Server):
    """`with ModelServer(*script) as server:` then pass `--base-url server.url`. `server.requests` is as in process."""

    def __init__(self, *script, delay=0):
        super().__init__(self._create_response)
        self.model = ScriptedModel(*script, delay=delay)
        self.requests = self.model.requests

    def _create_response(self, body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        reply = self.model.create_reply(
            Request([*map(_parse_message, body["messages"])], body.get("tools", []), schema)
        )
        if isinstance(reply, Exception):
            return HttpResponse(400, {"error": {"message": str(reply)}})
        return reply if isinstance(reply, HttpResponse) else HttpResponse(200, _format_completion(reply))


def _parse_message(turn):
    calls = [
        parse_tool_call(call["function"]["name"], call["function"]["arguments"], call["id"])
        for call in turn.get("tool_calls", ())
    ]
    return Message(
        role=turn["role"], content=turn["content"], tool_calls=calls, tool_call_id=turn.get("tool_call_id", "")
    )


def _format_completion(reply):
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.malformed or json.dumps(call.arguments)},
        }
        for call in reply.message.tool_calls
    ]
    message = {"role": "assistant", "content": reply.message.content, "tool_calls": calls or None}
    return {
        "choices": [
            {
                "index": 0,
                "message": message,
                "finish_reason": "tool_calls" if calls else "stop",
                "token_ids": reply.completion_token_ids,
            }
        ],
        "prompt_token_ids": reply.prompt_token_ids,
        "usage": {"prompt_tokens": reply.usage.input_tokens, "completion_tokens": reply.usage.output_tokens},
    }
