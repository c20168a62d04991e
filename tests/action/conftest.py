import pytest

from compile_fix import log
from compile_fix.github import client, triage
from tests.support.github import GitHub
from tests.support.github.action import ActionDriver


@pytest.fixture
def github(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "INITIAL_DELAY_SECONDS", 0.001)
    monkeypatch.setattr(triage, "LOG_RETRY_DELAY_SECONDS", 0)
    with GitHub(tmp_path) as server:
        yield server


@pytest.fixture
def bot(github, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(log.logger, "handlers", [])  # the action's handler must not outlast the test
    return ActionDriver(github, tmp_path, monkeypatch, capfd)
