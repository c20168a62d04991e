"""Git LFS files and private second checkouts, which are fetched outside the sandbox."""

import json
import shutil
from hashlib import sha256

import pytest

from tests.conftest import require
from tests.support import create_repository
from tests.support.github.action import BROKEN, WORKFLOW, WORKFLOW_PATH, create_run_event

pytestmark = pytest.mark.usefixtures("image")

CONTENT = b"large content\n"
OBJECT = {"oid": sha256(CONTENT).hexdigest(), "size": len(CONTENT)}
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n".format(**OBJECT)
SECOND_CHECKOUT = """\
      - uses: actions/checkout@v6
        with: {path: app}
      - uses: actions/checkout@v6
        with: {repository: acme/sdk, path: sdk, ref: main, token: '${{ secrets.SDK_TOKEN }}'}
      - run: grep -q secret sdk/flags && make -C app
"""


def serve_lfs_object(github, monkeypatch):
    handle_request = github.handle_request

    def handle_batch_request(method, target, headers, body):
        if target == "/lfs-object":
            return 200, {}, CONTENT
        if target != "/acme/widget.git/info/lfs/objects/batch":
            return handle_request(method, target, headers, body)
        if "Authorization" not in headers:
            return 401, {}, b"{}"
        response = {"objects": [OBJECT | {"actions": {"download": {"href": f"{github.server_url}/lfs-object"}}}]}
        return 200, {"Content-Type": "application/vnd.git-lfs+json"}, json.dumps(response).encode()

    monkeypatch.setattr(github, "handle_request", handle_batch_request)


def push_lfs_project(bot, script):
    workflow = WORKFLOW.replace("@v6", "@v6\n        with: {lfs: true}").replace("make", script)
    lfs_config = f"[lfs]\nurl = {bot.github.server_url}/unused\n"
    files = {".gitattributes": "*.bin filter=lfs\n", ".lfsconfig": lfs_config, "data.bin": POINTER}
    bot.github.add_run(bot.github.push({WORKFLOW_PATH: workflow} | files), conclusion="success")
    return create_run_event(bot.open_failing_pull()[1])


def test_build_gets_lfs_files_and_the_commit_keeps_their_pointers(bot, monkeypatch):
    require(shutil.which("git-lfs"), "needs git-lfs")
    serve_lfs_object(bot.github, monkeypatch)
    assert bot(push_lfs_project(bot, "grep -q large data.bin && make")).outcome == "fixed"
    [pull] = bot.github.bot_pulls
    assert bot.read_file(pull, "data.bin").decode() == POINTER and "LFS" not in pull["body"]


def test_lfs_failure_is_named(bot):
    assert "LFS files could not be fetched" in bot(push_lfs_project(bot, "make")).summary


@pytest.mark.parametrize("exists", [True, False])
def test_private_second_checkout_is_fetched_with_the_token_or_named(bot, exists):
    if exists:
        create_repository(bot.github.root / "acme/sdk.git", {"flags": "secret\n"})
    workflow = WORKFLOW.partition("      - uses")[0] + SECOND_CHECKOUT
    run = bot.push_failing_commit({WORKFLOW_PATH: workflow, "main.c": BROKEN})
    [job] = bot.github.jobs[run["id"]]
    log = bot.github.blobs[f"log/{job['id']}"]
    bot.github.blobs[f"log/{job['id']}"] = log.replace(b"widget/widget'", b"widget/widget/app'")
    result = bot(create_run_event(run))
    assert ("`acme/sdk` could not be fetched" in result.summary) != exists
    if exists:
        [pull] = bot.github.bot_pulls
        assert "sdk/flags" in pull["body"]
        assert bot.github.run_git_text("diff", "--name-only", "main", pull["head"]["sha"]) == "main.c"
