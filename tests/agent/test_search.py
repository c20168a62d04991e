import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.agent.search import MAX_QUERY_CHARACTERS, create_query, search_for_advice
from compile_fix.records import Diagnostic, Source
from tests.navigator.sessions import roles
from tests.navigator.web import Page, as_json, search_services
from tests.support import projects
from tests.support.models import ScriptedModel

PUBLIC, PRIVATE = Source(repository="r", public=True), Source(repository="r")
ERRORS = [Diagnostic(tool="linker", message="undefined reference to 'sqrt'", text="double trade_secret;")]


@pytest.fixture(autouse=True)
def services(monkeypatch):
    with search_services(monkeypatch) as site:
        yield site


def create_summarizer():
    return ScriptedModel(lambda _: {"advice": "Add -lm."})


def list_requests(services, path):
    return [request for request in services.requests if request.path == path]


def test_summarises_both_services(services):
    session = projects.create_session(model := create_summarizer(), github_token="token-for-github")
    assert search_for_advice(session, PUBLIC, ERRORS) == "Add -lm."
    assert "Set FLAVOUR=plain." in model.requests[0].text
    assert "-lm" in model.requests[0].text
    assert roles(session) == ["search"]

    [github], [stack] = (
        list_requests(services, "/github/search/issues"),
        list_requests(services, "/stack/search/advanced"),
    )
    assert github.query["q"] == "undefined reference to sqrt is:issue is:closed is:public"
    assert github.headers["Authorization"] == "Bearer token-for-github"
    assert stack.query["q"] == "undefined reference to sqrt"
    assert "Authorization" not in stack.headers


@pytest.mark.parametrize(
    ("source", "settings", "searches"),
    [(PRIVATE, {}, False), (PRIVATE, {"search": True}, True), (PUBLIC, {"without": {"search"}}, False)],
)
def test_is_on_only_for_public_source_or_on_request(services, source, settings, searches):
    assert bool(search_for_advice(projects.create_session(create_summarizer(), **settings), source, ERRORS)) == searches
    assert bool(services.requests) == searches


@pytest.mark.parametrize("page", [Page(status=503), Page("<html>", "application/json"), as_json({"items": [1]})])
def test_an_outage_costs_no_model_call(services, page):
    services.pages |= dict.fromkeys(services.pages, page)
    model = create_summarizer()
    assert search_for_advice(projects.create_session(model), PUBLIC, ERRORS) == ""
    assert model.requests == []


def test_asks_again_after_a_short_limit(services):
    path = "/github/search/issues"
    services.pages[path] = [
        as_json({"message": "Wait"}, status=429, headers={"Retry-After": "0"}),
        services.pages[path],
    ]
    search_for_advice(projects.create_session(model := create_summarizer()), PUBLIC, ERRORS)
    assert "Build stops" in model.requests[0].text


def test_leaves_a_service_alone_while_its_limit_lasts(services):
    limit = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 3600)}
    services.pages["/github/search/issues"] = as_json({"message": "Limit"}, status=403, headers=limit)
    search_results = json.loads(services.pages["/stack/search/advanced"].body)
    services.pages["/stack/search/advanced"] = as_json(search_results | {"backoff": 600})
    for _ in range(2):
        search_for_advice(projects.create_session(create_summarizer()), PUBLIC, ERRORS)
    assert [request.path for request in services.requests] == ["/github/search/issues", "/stack/search/advanced"]


def test_a_key_in_the_error_stays_at_home(services):
    errors = [Diagnostic(tool="make", message="cannot log in with correcthorse")]
    search_for_advice(projects.create_session(create_summarizer(), openai_api_key="correcthorse"), PUBLIC, errors)
    assert services.requests
    assert "correcthorse" not in str([request.query for request in services.requests])


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("/home/me/client/zlib.h: No such file or directory", "zlib.h No such file or directory"),
        ("no match for 'price * secret_rate' in line 40", "no match for in line"),
        ("invalid conversion from 'Plan' to 'Price' here", "invalid conversion from Plan to Price here"),
        ('#error "launch is on Friday"', "error"),
        ("cannot get https://me:pw@host/x with KEY=abc", "cannot get with"),
        ("NOT found repo:other/thing -x\nsecond line", "found thing x"),
    ],
)
def test_a_query_is_the_error_without_its_particulars(message, words):
    assert create_query(message) == words


@given(st.text())
def test_a_query_holds_no_operator(message):
    words = create_query(message)
    assert len(words) <= MAX_QUERY_CHARACTERS
    assert not set(words) & set(':"\n/')
    assert not any(word.startswith("-") for word in words.split())
