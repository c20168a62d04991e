"""The HTTP side: authentication, paging, git's smart protocol and injected faults."""

import base64
import json
import re
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.github.api import Api, HttpError
from tests.support.github.spec import Operation

PREFIX = "/api/v3"


@dataclass
class Injection:
    request: str  # a pattern for "METHOD path"
    status: int | None = None
    message: str = "Injected"
    headers: dict = field(default_factory=dict)
    after: bool = False  # the request takes effect first; with no status, the connection is then dropped
    call: object = None  # called when the request arrives
    times: int = 1


class GitHub(Api):
    def __init__(self, directory):
        super().__init__(directory)
        self.requests = []  # "METHOD path", below the repository
        self.page_size = 100
        self._injections, self._errors = [], []
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.server_url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = self.server_url + PREFIX

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self._errors, "\n".join(self._errors)

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith("GET")]

    def inject(self, request, status=None, **options):
        self._injections.append(Injection(request, status, **options))

    def handle_request(self, method, target, headers, body):
        """Return the status, headers and content, or None to drop the connection."""
        url = urlsplit(target)
        try:
            if url.path.startswith("/storage/"):
                assert "Authorization" not in headers, "the token went to the storage host"
                return 200, {}, self.blobs[url.path.removeprefix("/storage/")]
            if not url.path.startswith(PREFIX):
                return self._serve_git(method, url, headers, body)
            with self._lock:
                return self._serve_api(method, url, headers, body)
        except HttpError as error:
            return error.status, {}, _encode_json({"message": error.message})
        except Exception:
            self._errors.append(f"{method} {target}\n{traceback.format_exc()[-3000:]}")
            return 400, {}, b"{}"

    def _serve_api(self, method, url, headers, body):
        path = unquote(url.path.removeprefix(PREFIX))
        self.requests.append(request := f"{method} {path.removeprefix(f'/repos/{self.repository}/')}")
        if headers.get("Authorization", "").partition(" ")[2] != self.token:
            raise HttpError(401, "Bad credentials")
        assert headers["X-GitHub-Api-Version"] == "2022-11-28"
        injection = next((item for item in self._injections if item.times and re.match(item.request, request)), None)
        if injection is None:
            return self._call_operation(method, path, url, body)
        injection.times -= 1
        if injection.call:
            injection.call()
        if injection.after:
            self._call_operation(method, path, url, body)
        if injection.status:
            return injection.status, injection.headers, _encode_json({"message": injection.message})
        return None if injection.after else self._call_operation(method, path, url, body)

    def _call_operation(self, method, path, url, body):
        operation, query, payload = Operation(method, path), dict(parse_qsl(url.query)), json.loads(body or "{}")
        operation.check_request(query, payload)
        page, size = int(query.pop("page", 1)), int(query.pop("per_page", 30))
        status, value = getattr(self, operation.name)(*operation.arguments, **query, **payload)
        if status == 302:
            return status, {"Location": value}, b""
        headers = {}
        if operation.name.startswith("list"):
            [(key, items)] = value.items() if isinstance(value, dict) else [(None, value)]
            end = page * min(size, self.page_size)
            page_items = items[end - min(size, self.page_size) : end]
            value = {"total_count": len(items), key: page_items} if key else page_items
            if end < len(items):
                next_query = urlencode(query | {"per_page": size, "page": page + 1})
                headers["Link"] = f'<{self.server_url}{url.path}?{next_query}>; rel="next"'
        response = operation.create_response(status, value)
        return status, headers, b"" if response is None else _encode_json(response)

    def _serve_git(self, method, url, headers, body):
        credentials = base64.b64decode(headers.get("Authorization", "").partition(" ")[2]).decode()
        if credentials.partition(":")[2] != self.token:
            return 401, {"WWW-Authenticate": "Basic"}, b""
        env = {
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": method,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        head, _, content = self.run_git_bytes("http-backend", input=body, env=env).partition(b"\r\n\r\n")
        fields = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(fields.pop("Status", "200")[:3]), fields, content


def _encode_json(value):
    return json.dumps(value).encode()


class _Handler(BaseHTTPRequestHandler):
    def serve_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if response := self.server.github.handle_request(self.command, self.path, self.headers, body):
            status, headers, content = response
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(content)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = serve_request

    def log_message(self, *_):
        pass
