import json
from concurrent.futures import ThreadPoolExecutor

import atif.v1
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.errors import InvalidInputError
from compile_fix.models import parse_tool_call
from compile_fix.records import Environment, Message, Recipe, Reply, Result, Source, Task, Usage
from compile_fix.trajectory.episode import Episode
from compile_fix.trajectory.redaction import Redactor
from compile_fix.trajectory.store import Store, load_trajectory

SECRET = "correct-horse-battery"


def validate_atif(episode):
    return atif.v1.Trajectory.model_validate_json(episode.path.read_bytes())


def create_reply(*calls):
    message = Message(role="assistant", content="Looking.", tool_calls=calls)
    return Reply(message=message, model="m", usage=Usage(input_tokens=7, output_tokens=3, cost_usd=0.5))


def create_task(diff=b"", **env):
    recipe = Recipe(environment=Environment(kind="host", env=env))
    return Task(source=Source(repository="/project"), recipe=recipe, breaking_diff=diff)


def test_file_is_valid_atif_after_each_step(tmp_path):
    episode = Episode(tmp_path / "new store")
    steps = [
        lambda: episode.record_result(Result(outcome="unfixed", message="Started.", task=create_task(b"+caf\xe9\r\n"))),
        lambda: episode.main_transcript.record_scripted_step("includes", {"file": "a.c"}, "Still fails."),
        lambda: episode.main_transcript.record_message(Message(role="user", content="Repair.")),
        lambda: episode.main_transcript.record_reply(
            create_reply(parse_tool_call("read", {"path": "a.c"}, "1"), parse_tool_call("read", "{oops", "2"))
        ),
        lambda: episode.main_transcript.record_message(Message(role="tool", content="caf\udce9", tool_call_id="1")),
        lambda: episode.create_transcript("review").record_reply(create_reply()),
        lambda: episode.create_transcript("review").record_reply(create_reply()),
        lambda: episode.record_result(Result(outcome="error", message="Cancelled.", exit_cause="cancelled")),
    ]
    saved = set()
    for step in steps:
        step()
        saved.add(validate_atif(episode).model_dump_json())
    assert len(saved) == len(steps)
    document = validate_atif(episode)
    assert [step.llm_call_count for step in document.steps] == [0, None, 1]
    assert document.steps[2].extra["compile_fix"]["malformed"] == {"2": "{oops"}
    assert (document.final_metrics.total_prompt_tokens, document.final_metrics.total_cost_usd) == (21, 1.5)
    assert document.extra["compile_fix"]["result"]["reward"] is None
    assert load_trajectory(episode.path).facts.result.task.breaking_diff == b"+caf\xe9\r\n"


def test_secrets_are_redacted_in_all_fields(tmp_path):
    episode = Episode(tmp_path, [SECRET])
    episode.record_result(Result(outcome="unfixed", message=SECRET, task=create_task(SECRET.encode(), TOKEN=SECRET)))
    episode.main_transcript.record_message(Message(role="user", content=SECRET))
    episode.create_transcript("search").record_reply(
        create_reply(parse_tool_call("shell", {SECRET: [SECRET]}), parse_tool_call("shell", SECRET))
    )
    episode.main_transcript.record_scripted_step("packages", {"name": SECRET}, SECRET)
    episode.add_notes(url=SECRET)
    assert SECRET not in episode.path.read_text()


def test_token_ids_are_dropped_after_redaction(tmp_path):
    episode = Episode(tmp_path, [SECRET])
    for text in ("Repair.", SECRET):
        episode.main_transcript.record_message(Message(role="user", content=text))
        episode.main_transcript.record_reply(create_reply().replace(prompt_token_ids=(1, 2)))
    assert [turn.metrics.prompt_token_ids for turn in load_trajectory(episode.path).model_turns] == [(1, 2), None]


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("token ", "ghs_" + "a1" * 18, " used"),
        ("token ", "ghs_123456_eyJhbGciOiJFUzI1NiJ9.eyJpc3MiOiJnaXRodWIifQ." + "a-_1" * 20, "."),
        ("", "github_pat_" + "a1_" * 20, ""),
        ("KEY=", "sk-ant-api03-" + "x" * 40, "\n"),
        ("", "AKIA" + "A1" * 8, ""),
        ("https://", "user:p4ss", "@example.com/repo.git"),
        ("AUTHORIZATION: basic ", "eC1hY2Nlc3MtdG9rZW46eA==", ""),
        ("", "-----BEGIN RSA PRIVATE KEY-----\n" + "abcd\n" * 20 + "-----END RSA PRIVATE KEY-----", "\n"),
    ],
)
def test_common_token_formats_are_redacted(before, secret, after):
    assert Redactor().redact_text(before + secret + after) == f"{before}[REDACTED]{after}"


@pytest.mark.parametrize(
    "text",
    ["src/disk-usage-reporter-for-linux.c", "ssh://git@example.com/a", "http://example.com:80/a@b", "EMPTY"]
    + [f"ftp://{login}@host" for login in ("user:password", "<user>:<pass>", "%s:%s", "$USER:${TOKEN}", "me:***")],
)
def test_non_secret_text_is_unchanged(text):
    assert Redactor(["EMPTY"]).redact_text(text) == text


@given(st.text(), st.text())
def test_known_secret_is_redacted_at_any_position(before, after):
    assert SECRET not in Redactor([SECRET]).redact_text(before + SECRET + after)


def test_concurrent_episodes_write_one_store(tmp_path):
    episodes = [Episode(tmp_path) for _ in range(8)]

    def record_replies(episode):
        transcript = episode.create_transcript("agent")
        for _ in range(5):
            transcript.record_reply(create_reply())
            validate_atif(episode)

    with ThreadPoolExecutor(24) as pool:
        list(pool.map(record_replies, episodes * 3))
    assert len(list(tmp_path.iterdir())) == 8
    assert [trajectory.totals.total_completion_tokens for _, trajectory in Store(tmp_path)] == [45] * 8


def test_store_permissions_are_owner_only(tmp_path):
    (episode := Episode(tmp_path / "store")).add_notes(a=1)
    assert [path.stat().st_mode & 0o777 for path in (episode.path.parent, episode.path)] == [0o700, 0o600]


def test_unwritable_store_raises(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInputError, match="Cannot write"):
        Episode(tmp_path / "file").add_notes(a=1)


def test_store_reports_and_skips_invalid_files(tmp_path):
    episode = Episode(tmp_path)
    episode.add_notes(a=1)
    (tmp_path / "cut.json").write_bytes(episode.path.read_bytes()[:-20])
    (tmp_path / "package.json").write_text('{"name": "other"}')
    (tmp_path / "marked.json").write_bytes(b"\xef\xbb\xbf" + episode.path.read_bytes())
    store = Store(tmp_path)
    assert len(list(store)) == 2
    assert "truncated" in store.skipped["cut.json"]
    assert "not an episode" in store.skipped["package.json"]


@pytest.mark.parametrize("changes", [{}, {"labels": "of another shape"}])
def test_newer_format_version_is_rejected(tmp_path, changes):
    episode = Episode(tmp_path)
    episode.add_notes(a=1)
    document = json.loads(episode.path.read_text())
    document["extra"]["compile_fix"] |= {"version": 999} | changes
    episode.path.write_text(json.dumps(document))
    with pytest.raises(InvalidInputError, match=r"format version 999, .* upgrade"):
        list(Store(tmp_path))
