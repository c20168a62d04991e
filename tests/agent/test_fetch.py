"""Names come from a stubbed resolver, and every connection goes to a loopback server whatever its address."""

import socket
import time
from ipaddress import ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.agent import fetch
from compile_fix.agent.fetch import PageFetcher, is_public
from compile_fix.deadline import Deadline
from compile_fix.errors import InvalidInputError
from tests.navigator.web import Page, website

PUBLIC = "93.184.215.14"
NAMES = {"docs.test": [PUBLIC], "inner.test": ["10.0.0.7"], "mixed.test": [PUBLIC, "127.0.0.1"], "six.test": ["::1"]}


def drip():
    for _ in range(1000):
        time.sleep(0.02)
        yield b"."


PAGES = {
    "/build": Page("<html><body><h1>Building</h1><p>Run this:</p><pre>make linux</pre></body></html>", "text/html"),
    "/moved": Page(status=302, headers={"Location": "/build"}),
    "/inward": Page(status=302, headers={"Location": "http://inner.test/build"}),
    "/loop": Page(status=302, headers={"Location": "/loop"}),
    "/huge": Page("x" * (fetch.MAX_BYTES + 1)),
    "/archive": Page("x", "application/zip"),
    "/slow": Page(drip),
}


@pytest.fixture
def dialled():
    return []


@pytest.fixture
def fetcher(dialled):
    with website(PAGES) as site:

        def connect(address, timeout):
            dialled.append(address)
            return socket.create_connection(("127.0.0.1", site.port), timeout)

        yield PageFetcher(Deadline(60), resolve=NAMES.__getitem__, connect=connect)


def test_follows_a_redirect_to_the_address_that_it_checked(fetcher, dialled):
    text = fetcher.fetch_text("http://docs.test/moved")
    assert "make linux" in text
    assert "<pre>" not in text
    assert dialled == [(PUBLIC, 80)] * 2


@pytest.mark.parametrize(
    "url",
    ["http://inner.test/", "https://mixed.test/", "http://six.test/", "ftp://docs.test/", "http://me:key@docs.test/"],
)
def test_refuses_before_connecting(fetcher, dialled, url):
    with pytest.raises(InvalidInputError, match=r"not a public address|only http and https"):
        fetcher.fetch_text(url)
    assert dialled == []


def test_refuses_a_redirect_to_a_private_address(fetcher, dialled):
    with pytest.raises(InvalidInputError, match=r"inner\.test is not a public address"):
        fetcher.fetch_text("http://docs.test/inward")
    assert dialled == [(PUBLIC, 80)]


@pytest.mark.parametrize(
    ("path", "reason"), [("loop", "too often"), ("huge", "larger than"), ("archive", "not text"), ("absent", "404")]
)
def test_says_why_a_page_was_not_read(fetcher, path, reason):
    with pytest.raises(InvalidInputError, match=reason):
        fetcher.fetch_text(f"http://docs.test/{path}")


def test_cuts_off_a_server_that_drips(fetcher, monkeypatch):
    monkeypatch.setattr(fetch, "MAX_SECONDS", 0.3)
    with pytest.raises(InvalidInputError, match=r"too long|timed out"):
        fetcher.fetch_text("http://docs.test/slow")


def test_reads_only_a_few_pages(fetcher):
    for _ in range(fetch.MAX_PAGES):
        fetcher.fetch_text("http://docs.test/build")
    with pytest.raises(InvalidInputError, match="the limit is"):
        fetcher.fetch_text("http://docs.test/build")


INTERNAL = ["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "192.168.0.0/16"]


@given(
    st.one_of(st.ip_addresses(network=network) for network in INTERNAL),
    st.sampled_from(["", "::", "::ffff:", "64:ff9b::"]),
)
def test_no_spelling_of_an_internal_address_is_public(address, prefix):
    assert not is_public(ip_address(f"{prefix}{address}"))
