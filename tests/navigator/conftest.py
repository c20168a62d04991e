import pytest

from tests.navigator.web import search_services


@pytest.fixture(autouse=True)
def services(monkeypatch):
    with search_services(monkeypatch) as site:
        yield site
