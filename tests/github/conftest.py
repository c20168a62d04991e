import pytest

from compile_fix.github import client as client_module
from compile_fix.github.client import GitHubClient
from tests.support.github import GitHub


@pytest.fixture
def github(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(client_module, "INITIAL_DELAY_SECONDS", 0.001)
    with GitHub(tmp_path) as server:
        yield server


@pytest.fixture
def client(github):
    return GitHubClient(github.repository, github.token, github.api_url)
