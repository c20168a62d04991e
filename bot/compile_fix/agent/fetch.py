"""Fetches the web pages that a repository links to. The links are untrusted, so only public addresses are allowed."""

import socket
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from threading import Timer
from time import monotonic
from urllib.parse import quote, urljoin, urlsplit, urlunsplit

from compile_fix.deadline import Deadline
from compile_fix.errors import InvalidInputError

MAX_PAGES = 3
MAX_REDIRECTS = 4
MAX_BYTES = 2**20
MAX_SECONDS = 15

_PORTS = {"http": 80, "https": 443}
_NAT64 = ip_network("64:ff9b::/96")


def _resolve_host(host: str) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


@dataclass
class PageFetcher:
    deadline: Deadline
    resolve: Callable[[str], Sequence[str]] = _resolve_host
    connect: Callable[[tuple[str, int], float], socket.socket] = socket.create_connection
    page_count: int = 0

    def fetch_text(self, url: str) -> str:
        """Return the page at `url` as plain text. Raise `InvalidInputError` if it is refused or cannot be read."""
        if self.page_count == MAX_PAGES:
            raise InvalidInputError(f"{url} was not read: the limit is {MAX_PAGES} pages.")
        self.page_count += 1
        try:
            return self._follow_redirects(url, monotonic() + min(MAX_SECONDS, self.deadline.get_remaining_seconds()))
        except (OSError, HTTPException, ValueError) as error:
            raise InvalidInputError(f"{url} was not read: {error}.") from None

    def _follow_redirects(self, url: str, end_time: float) -> str:
        for _ in range(MAX_REDIRECTS + 1):
            with self._send_request(url, end_time) as response:
                if response.status not in (301, 302, 303, 307, 308):
                    return _read_text(response)
                url = urljoin(url, response.headers.get("Location", ""))
        raise ValueError("it redirects too often")

    @contextmanager
    def _send_request(self, url: str, end_time: float) -> Iterator[HTTPResponse]:
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not parts.hostname or parts.username is not None:
            raise ValueError("only http and https links without credentials are followed")
        addresses = self.resolve(parts.hostname)
        if not addresses or not all(is_public(ip_address(address)) for address in addresses):
            raise ValueError(f"{parts.hostname} is not a public address")

        # The connection goes to the address that was checked: a second DNS lookup could return another.
        raw = self.connect((addresses[0], parts.port or _PORTS[parts.scheme]), max(end_time - monotonic(), 0.01))
        with raw, _close_at_deadline(raw, end_time):
            connection = HTTPConnection(parts.hostname)
            context = ssl.create_default_context() if parts.scheme == "https" else None
            connection.sock = context.wrap_socket(raw, server_hostname=parts.hostname) if context else raw
            with connection.sock:
                target = quote(urlunsplit(("", "", parts.path or "/", parts.query, "")), safe="%/?=&:+,;@")
                connection.request("GET", target, headers={"Host": parts.netloc, "User-Agent": "compile-fix"})
                with connection.getresponse() as response:
                    yield response


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast and not address.is_reserved


@contextmanager
def _close_at_deadline(connection: socket.socket, end_time: float) -> Iterator[None]:
    """Shut `connection` down at `end_time`. A socket timeout restarts with each byte, so it limits no total."""

    def shut_down() -> None:
        with suppress(OSError):
            duplicate.shutdown(socket.SHUT_RDWR)

    with connection.dup() as duplicate:
        timer = Timer(end_time - monotonic(), shut_down)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
    if monotonic() >= end_time:
        raise TimeoutError("it took too long")


def _read_text(response: HTTPResponse) -> str:
    kind = response.headers.get_content_type()
    if response.status != 200:
        raise ValueError(f"the server answered {response.status}")
    if not kind.startswith("text/") and "html" not in kind:
        raise ValueError(f"it is {kind}, not text")
    if len(body := response.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
    text = body.decode(errors="replace")
    return html_to_text(text) if "html" in kind else text


def html_to_text(html: str) -> str:
    from trafilatura import extract, html2txt

    page = html if "<html" in html.lower() else f"<html><body>{html}</body></html>"
    return extract(page, favor_recall=True, include_formatting=True) or html2txt(page)
