"""Website Search: looks an error up in GitHub issues and on Stack Overflow."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from compile_fix import log
from compile_fix.agent.fetch import html_to_text
from compile_fix.agent.loop import Agent
from compile_fix.agent.session import Session
from compile_fix.agent.tool import truncate_middle
from compile_fix.github.remote import get_api_url
from compile_fix.records import Diagnostic, Source
from compile_fix.retry import TransientError, call_with_retries

MAX_HITS_PER_SERVICE = 2
MAX_DELAY_SECONDS = 10  # a service that asks for a longer delay is skipped
MAX_QUERY_CHARACTERS = 200

# Rate limits apply to an address or a token, so all repairs of a process share them.
_next_request_time: dict[str, float] = {}

_PRIVATE_DETAILS = re.compile(
    r"""(?<!\w)'[^']*[^\w'./+:~-][^']*' | "[^"]*[^\w"./+:~-][^"]*"  # quoted code, as opposed to a quoted name
    | (?<=\#error).* | (?<=\#warning).* | (?<=assertion\ failed).*  # the source's own words
    | \S+://\S+ | \S+@\S+ | \S+=\S+                                 # addresses and assignments
    | (?=[\w+-]*\d)[\w+-]{20,}                                      # keys and hashes
    | [^\s'"]*/ | \b\d+\b                                           # directories and numbers""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class SearchHit:
    url: str
    title: str
    text: str


class Advice(BaseModel):
    advice: str


def search_for_advice(session: Session, source: Source, diagnostics: Sequence[Diagnostic]) -> str:
    """Return a summary of the search results, or "" if searching is disabled or finds nothing."""
    settings = session.settings
    allowed = (source.public or settings.search) and "search" not in settings.without
    if not (allowed and session.model and diagnostics):
        return ""
    if not (words := create_query(session.episode.redactor.redact_text(diagnostics[0].message))):
        return ""
    hits: list[SearchHit] = []
    for service in (_search_github, _search_stack_overflow):
        try:
            hits.extend(service(session, words))
        except (TransientError, OSError, ValueError, LookupError, TypeError) as error:
            log.info("a search failed", service=service.__name__.removeprefix("_search_"), reason=str(error))
    transcript = session.episode.create_transcript("search")
    if not hits:
        transcript.record_scripted_step("search", {"query": words}, "Nothing was found.")
        return ""
    agent = Agent(session, "search", transcript=transcript)
    prompt = agent.render_prompt(query=words, error=diagnostics[0].message, hits=hits)
    return agent.request_answer(prompt, Advice).advice


def create_query(message: str) -> str:
    """Return the words and identifiers of `message`, without private details and search operators."""
    words = re.findall(r"\w[\w.+-]*", _PRIVATE_DETAILS.sub(" ", message.partition("\n")[0]))
    return " ".join(word.rstrip(".") for word in words if word not in ("AND", "OR", "NOT"))[:MAX_QUERY_CHARACTERS]


def _search_github(session: Session, words: str) -> Iterator[SearchHit]:
    api = get_api_url()
    token = session.settings.github_token.get_secret_value()
    headers = {"Accept": "application/vnd.github+json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    # Without is:public, a token would bring its owner's private issues into a prompt.
    search = {"q": f"{words} is:issue is:closed is:public", "per_page": MAX_HITS_PER_SERVICE}
    for issue in _get_json(session, api, "/search/issues", search, headers)["items"][:MAX_HITS_PER_SERVICE]:
        comments = []
        if issue["comments"] and issue["comments_url"].startswith(f"{api}/"):
            with suppress(TransientError, OSError):
                comments = _get_json(session, api, issue["comments_url"].removeprefix(api), {"per_page": 30}, headers)
        posts = [truncate_middle(post.get("body") or "", 600) for post in (issue, *comments[-3:])]
        yield SearchHit(issue["html_url"], issue["title"], "\n--\n".join(posts))


def _search_stack_overflow(session: Session, words: str) -> Iterator[SearchHit]:
    api = os.environ.get("STACK_EXCHANGE_API_URL", "https://api.stackexchange.com/2.3").rstrip("/")
    site = {"site": "stackoverflow"}
    search = {"q": words, "accepted": "True", "sort": "relevance", "order": "desc", "pagesize": MAX_HITS_PER_SERVICE}
    found = _get_json(session, api, "/search/advanced", site | search)["items"][:MAX_HITS_PER_SERVICE]
    if questions := {int(question["accepted_answer_id"]): question for question in found}:
        path = f"/answers/{';'.join(map(str, questions))}"
        for answer in _get_json(session, api, path, site | {"filter": "withbody"})["items"]:
            question = questions[answer["answer_id"]]
            yield SearchHit(question["link"], question["title"], truncate_middle(html_to_text(answer["body"]), 1500))


def _get_json(session: Session, api: str, path: str, params: Mapping[str, Any], headers: Mapping[str, str] = {}) -> Any:
    """Send a GET request, and retry it once if the service asks for a short delay."""
    import requests

    def send_request() -> Any:
        if (remaining := _next_request_time.get(api, 0) - time.time()) > 0:
            raise TransientError(f"its rate limit lasts another {remaining:.0f} s", remaining)
        timeout = min(10, session.deadline.get_remaining_seconds())
        response = requests.get(api + path, params, headers=headers, timeout=timeout)
        body = response.json() if "json" in response.headers.get("Content-Type", "") else None
        delay = _parse_delay(response.status_code, response.headers, body if isinstance(body, dict) else {})
        _next_request_time[api] = time.time() + (delay or 0)
        if not response.ok and delay is not None:
            raise TransientError(f"status {response.status_code}", delay)
        response.raise_for_status()
        return body

    return call_with_retries(
        send_request, max_attempts=2, initial_delay=0, max_delay=MAX_DELAY_SECONDS, deadline=session.deadline
    )


def _parse_delay(status: int, headers: Mapping[str, str], body: Mapping[str, Any]) -> float | None:
    """Return the delay in seconds that GitHub's `headers` or a Stack Exchange `body` asks for."""
    if "retry-after" in headers:
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return float(headers["x-ratelimit-reset"]) - time.time()
    if body.get("quota_remaining") == 0 or body.get("error_name") == "throttle_violation":
        return 24 * 3600
    return 60 if status in (403, 429) else body.get("backoff")
