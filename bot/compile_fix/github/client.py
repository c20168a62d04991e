"""A client for one repository's REST API. Retries respect rate limits and never duplicate a write."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import count, islice
from typing import Any
from zipfile import ZipFile

import requests

from compile_fix import log
from compile_fix.deadline import raise_if_cancelled
from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.github.remote import Remote, get_api_url, get_server_url
from compile_fix.github.resources import PullRequest, Run
from compile_fix.retry import TransientError, call_with_retries
from compile_fix.settings import MAX_LOG_BYTES

API_VERSION = "2022-11-28"
MAX_LISTED_PULLS = 300
MAX_ATTEMPTS = 5
INITIAL_DELAY_SECONDS = 0.5
MAX_DELAY_SECONDS = 15 * 60
REQUEST_TIMEOUT_SECONDS = 30


class GitHubApiError(InfrastructureError):
    """A 4xx response, which a retry would not change."""

    def __init__(self, request: str, code: int, reason: str) -> None:
        advice = "; check the github-token input and the job's permissions" if code in (401, 403) else ""
        super().__init__(f"GitHub refused {request} with status {code} ({reason}){advice}.")
        self.code = code
        self.reason = reason


@contextmanager
def suppress_with_warning(operation: str) -> Iterator[None]:
    """Log and suppress an `InfrastructureError` from an `operation` that the repair does not depend on."""
    try:
        yield
    except InfrastructureError as error:
        raise_if_cancelled()
        log.info("unavailable", operation=operation, reason=str(error))


@contextmanager
def suppress_status(*codes: int) -> Iterator[None]:
    try:
        yield
    except GitHubApiError as error:
        if error.code not in codes:
            raise


class GitHubClient:
    """Paths are relative to /repos/OWNER/NAME."""

    def __init__(self, repository: str, token: str, api_url: str = "") -> None:
        self.repository, self.remote = repository, Remote(get_server_url(), repository, token)
        self._url = f"{api_url or get_api_url()}/repos/{repository}"
        self._session = requests.Session()
        self._session.auth = lambda request: request  # without `auth`, credentials in .netrc would replace the token
        self._session.headers.update({"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION})
        self._session.headers.update({"Authorization": f"Bearer {token}"} if token else {})

    def get_json(self, path: str, **query: str | int) -> Any:
        return self._get_page(path, query)[0]

    def get_run(self, run_id: int) -> Run:
        return Run.model_validate(self.get_json(f"actions/runs/{run_id}"))

    def get_pull(self, number: int) -> PullRequest:
        return PullRequest.model_validate(self.get_json(f"pulls/{number}"))

    def iterate_runs(self, max_count: int = 100, **query: str) -> Iterator[Run]:
        items = self.iterate_pages("actions/runs", "workflow_runs", **query)
        return map(Run.model_validate, islice(items, max_count))

    def iterate_pulls(self, **query: str) -> Iterator[PullRequest]:
        """Yield the newest first, up to `MAX_LISTED_PULLS`."""
        items = self.iterate_pages("pulls", sort="created", direction="desc", **query)
        pulls = map(PullRequest.model_validate, islice(items, MAX_LISTED_PULLS))
        return (pull for pull in pulls if pull.base.ref == query.get("base", pull.base.ref))

    def iterate_pages(self, path: str, key: str | None = None, **query: str | int) -> Iterator[Any]:
        """Yield the items of a paginated list, requesting pages lazily. `key` names the list in the response."""
        for page in count(1):
            body, has_next = self._get_page(path, {"per_page": 100, "page": page, **query})
            yield from body[key] if key else body
            if not has_next:
                return

    def send_write(
        self, method: str, path: str, body: Any = None, *, find_result: Callable[[], Any] = lambda: None
    ) -> Any:
        """Send a write request. It can succeed although its response is lost, so `find_result` precedes each retry."""
        attempts = count()

        def send_once() -> Any:
            if next(attempts) and (result := find_result()):
                return result
            response = self._send_request(method, path, json=body)
            return response.json() if response.content else None

        return _send_with_retries(f"{method} {path}", send_once)

    def download_bytes(self, path: str, max_bytes: int = MAX_LOG_BYTES) -> bytes:
        """Download a log or an artifact. The redirect leads to another host, which must not receive the token."""

        def fetch_content() -> bytes:
            url = self._send_request("GET", path, allow_redirects=False).headers["location"]
            with requests.get(url, stream=True, timeout=REQUEST_TIMEOUT_SECONDS) as response:
                _raise_for_status(f"the download of {path}", response)
                content = bytearray()
                for chunk in response.iter_content(2**20):
                    content += chunk
                    if max(len(content), int(response.headers.get("content-length", 0))) > max_bytes:
                        raise InvalidInputError(f"{path} exceeds the limit of {max_bytes // 2**20} MB.")
                return bytes(content)

        return _send_with_retries(f"The download of {path}", fetch_content)

    def download_artifact(self, artifact_id: int, max_bytes: int = MAX_LOG_BYTES) -> ZipFile:
        return ZipFile(BytesIO(self.download_bytes(f"actions/artifacts/{artifact_id}/zip", max_bytes)))

    def _send_request(self, method: str, path: str, **options: Any) -> requests.Response:
        url = f"{self._url}/{path}".rstrip("/")
        response = self._session.request(method, url, timeout=REQUEST_TIMEOUT_SECONDS, **options)
        _raise_for_status(f"{method} /repos/{self.repository}/{path}", response)
        return response

    def _get_page(self, path: str, query: dict[str, str | int]) -> tuple[Any, bool]:
        """Return the response's JSON, and whether it links to a next page."""

        def send_once() -> tuple[Any, bool]:
            response = self._send_request("GET", path, params=query)
            return response.json(), "next" in response.links

        return _send_with_retries(f"GET {path}", send_once)


def _get_error_message(response: requests.Response) -> str:
    try:
        body = response.json()
        details = [error.get("message") if isinstance(error, dict) else error for error in body.get("errors", ())]
    except ValueError, AttributeError:
        return response.reason
    return ": ".join(str(part) for part in (body.get("message"), *details) if part)


def _raise_for_status(request: str, response: requests.Response) -> None:
    if response.ok:
        return
    code, headers, reason = response.status_code, response.headers, _get_error_message(response)
    if code in (403, 429):
        if "retry-after" in headers:
            raise TransientError("secondary rate limit", float(headers["retry-after"]))
        if headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            raise TransientError("rate limit", float(headers["x-ratelimit-reset"]) - time.time() + 1)
        if code == 429 or "rate limit" in reason:
            raise TransientError("secondary rate limit", 60)
    raise TransientError(f"status {code}") if code >= 500 else GitHubApiError(request, code, reason)


def _send_with_retries[T](description: str, send: Callable[[], T]) -> T:
    def send_once() -> T:
        raise_if_cancelled()
        try:
            return send()
        except requests.RequestException:
            raise TransientError("the connection failed, or the response is not JSON") from None

    try:
        return call_with_retries(
            send_once, max_attempts=MAX_ATTEMPTS, initial_delay=INITIAL_DELAY_SECONDS, max_delay=MAX_DELAY_SECONDS
        )
    except TransientError as error:
        message = f"{description} failed on attempt {error.attempt_count}: {error}. Re-run the job later."
        raise InfrastructureError(message) from None
