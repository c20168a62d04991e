"""A loopback website that serves fixed pages and remembers what it was asked."""

import json
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Page:
    body: object = ""  # text, or a function that yields bytes
    kind: str = "text/plain"
    status: int = 200
    headers: dict = field(default_factory=dict)


def as_json(value, **options):
    return Page(json.dumps(value), "application/json", **options)


@contextmanager
def website(pages):
    """`pages` maps a path to a page, or to a list of pages that are served in turn."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            requests.append(SimpleNamespace(path=url.path, query=dict(parse_qsl(url.query)), headers=self.headers))
            page = pages.get(url.path, Page(status=404))
            page = page.pop(0) if isinstance(page, list) else page
            self.send_response(page.status)
            for name, value in {"Content-Type": page.kind, **page.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.writelines(page.body() if callable(page.body) else [page.body.encode()])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        port = server.server_port
        try:
            yield SimpleNamespace(port=port, url=f"http://127.0.0.1:{port}", pages=pages, requests=requests)
        finally:
            server.shutdown()


@contextmanager
def search_services(monkeypatch):
    """GitHub's and Stack Exchange's search, with one answer each, in the shape that their docs give."""
    with website({}) as site:
        monkeypatch.setenv("GITHUB_API_URL", f"{site.url}/github")
        monkeypatch.setenv("STACK_EXCHANGE_API_URL", f"{site.url}/stack")
        monkeypatch.setattr("compile_fix.agent.search._next_request_time", {})
        issue = {
            "title": "Build stops",
            "html_url": "https://github.test/o/r/issues/1",
            "body": None,
            "comments": 1,
            "comments_url": f"{site.url}/github/repos/o/r/issues/1/comments",
        }
        question = {"question_id": 5, "accepted_answer_id": 7, "title": "Why?", "link": "https://stack.test/q/5"}
        answer = {"question_id": 5, "answer_id": 7, "body": "<p>Link with <code>-lm</code> at the end.</p>"}
        wrapper = {"has_more": False, "quota_max": 300, "quota_remaining": 299}
        site.pages |= {
            "/github/search/issues": as_json({"total_count": 1, "incomplete_results": False, "items": [issue]}),
            "/github/repos/o/r/issues/1/comments": as_json([{"body": "Set FLAVOUR=plain."}]),
            "/stack/search/advanced": as_json({"items": [question], **wrapper}),
            "/stack/answers/7": as_json({"items": [answer], **wrapper}),
        }
        yield site
