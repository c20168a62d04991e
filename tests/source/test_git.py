import pytest

from compile_fix.deadline import cancellation_event
from compile_fix.errors import InfrastructureError
from compile_fix.source import git


def create_alias(script):
    return "-c", f"alias.script=!{script}", "script"


def test_input_is_written_across_polls(tmp_path, monkeypatch):
    monkeypatch.setattr(git, "POLL_INTERVAL_SECONDS", 0.02)
    data = b"x" * 2**20
    assert git.run_git(tmp_path, *create_alias("sleep 0.2; cat"), input=data) == data


def test_timeout_ends_the_command(tmp_path):
    with pytest.raises(InfrastructureError, match="time limit"):
        git.run_git(tmp_path, *create_alias("yes >&2"), timeout=0.1)


def test_cancellation_ends_the_command(tmp_path, monkeypatch):
    monkeypatch.setattr(git, "POLL_INTERVAL_SECONDS", 0.02)
    cancellation_event.set()
    try:
        with pytest.raises(InfrastructureError, match="cancelled"):
            git.run_git(tmp_path, *create_alias("yes >&2"))
    finally:
        cancellation_event.clear()
