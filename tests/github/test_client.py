import time

import pytest

from compile_fix.deadline import cancellation_event
from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.github.client import GitHubApiError, GitHubClient
from compile_fix.github.comments import CommentThread
from tests.support.github import Job


@pytest.fixture
def delays(monkeypatch):
    recorded = []
    monkeypatch.setattr(cancellation_event, "wait", recorded.append)
    return recorded


def test_pages_are_followed_and_read_on_demand(github, client):
    github.page_size = 2
    numbers = [github.add_pull(f"branch-{n}")["number"] for n in range(5)]
    pages = client.iterate_pages("pulls")
    assert next(pages)["number"] == 5 and len(github.requests) == 1
    assert [pull["number"] for pull in pages] == numbers[-2::-1]


def test_server_errors_are_retried_then_reported_with_the_status(github, client):
    github.inject("GET pulls", 502, times=2)
    assert client.get_json("pulls") == []
    github.inject("GET pulls", 503, times=99)
    with pytest.raises(InfrastructureError, match="status 503"):
        client.get_json("pulls")


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize(
    ("message", "headers", "delay"),
    [
        ("API rate limit exceeded", lambda: {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": time.time() + 300}, 301),
        ("You have exceeded a secondary rate limit", lambda: {"Retry-After": 7}, 7),
        ("You have exceeded a secondary rate limit", dict, 60),
    ],
)
def test_retry_waits_for_the_rate_limit(github, client, delays, status, message, headers, delay):
    github.inject("GET pulls", status, message=message, headers=headers())
    assert client.get_json("pulls") == []
    assert delays == [pytest.approx(delay, rel=0.1)]


def test_rate_limit_reset_beyond_max_delay_fails_immediately(github, client, delays):
    github.inject("GET", 403, headers={"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000})
    with pytest.raises(InfrastructureError, match="rate limit"):
        client.get_json("pulls")
    assert not delays


def test_invalid_token_is_reported_and_not_retried(github):
    with pytest.raises(GitHubApiError, match=r"Bad credentials.*github-token"):
        GitHubClient(github.repository, "wrong", github.api_url).get_json("pulls")
    assert len(github.requests) == 1


@pytest.mark.parametrize("status", [None, 502])
def test_write_with_a_lost_response_is_not_repeated(github, client, status):
    github.inject("POST issues", status, after=True)
    CommentThread(client, 1).upsert_comment("Hello")
    assert len(github.comments) == 1


def test_failed_write_is_retried(github, client):
    github.inject("POST issues", 502)
    CommentThread(client, 1).upsert_comment("Hello")
    assert len(github.comments) == 1


def test_download_omits_the_token_and_enforces_max_bytes(github, client):
    run = github.add_run("a" * 40, jobs=[Job(log="x" * 2**21)])
    path = f"actions/jobs/{github.jobs[run['id']][0]['id']}/logs"
    assert len(client.download_bytes(path)) == 2**21
    with pytest.raises(InvalidInputError, match="limit of 1 MB"):
        client.download_bytes(path, max_bytes=2**20)
