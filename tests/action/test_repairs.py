"""End-to-end repairs, with builds in Docker."""

import json
import signal
import time

import pytest

from compile_fix import sandbox
from compile_fix.job import get_stock_image_tag, matches_engine_platform
from compile_fix.languages.c import C
from compile_fix.trajectory.store import load_trajectory
from tests.support import IMAGE, create_repository, run_git
from tests.support.github import Job, create_job_log
from tests.support.github.action import BROKEN, ERROR, FIXED, WORKFLOW, WORKFLOW_PATH, create_run_event
from tests.support.models import ModelServer, create_tool_call

pytestmark = pytest.mark.usefixtures("image")

UNDECLARED = "int main(int count, char **words)\n{\n    return answer > 1 && *words[1];\n}\n"
UNDECLARED_ERROR = "main.c:3:12: error: 'answer' undeclared (first use in this function)"
ACCEPT = {"reason": "It is right.", "accept": True}


def create_edit_turn(old, new, cause="The variable is gone."):
    return [cause, create_tool_call("edit", path="main.c", old=old, new=new)]


def load_trajectories(bot):
    return [load_trajectory(path) for path in sorted(bot.store.glob("*.json"))]


def test_a_failed_push_becomes_a_pull_request_in_few_requests(bot):
    bot.github.add_run(bot.green, conclusion="success")
    bot.github.push({"README": "Between"})
    run = bot.push_failing_commit(
        {WORKFLOW_PATH: WORKFLOW.replace("make", "test $PWD = /home/runner/work/widget/widget && make")}
    )
    result = bot(create_run_event(run))
    [pull], [episode] = bot.github.bot_pulls, load_trajectories(bot)
    assert result.outcome == "fixed" and b"#include <stdbool.h>" in bot.read_file(pull, "main.c")
    assert "debian-build:trixie" in pull["body"] and "&& make" in pull["body"]
    assert episode.facts.notes == {"run": run["id"], "pull_request": pull["html_url"]}
    assert episode.facts.result.task.source.base == bot.green
    assert len(bot.github.requests) <= 15


def test_a_read_only_job_repairs_a_merge_and_another_publishes(bot):
    bot.github.add_run(bot.github.push({"NEWS": "Later"}), conclusion="success")
    pull, run = bot.open_failing_pull(start=bot.green)
    assert bot(create_run_event(run), mode="repair").outcome == "fixed" and not bot.github.writes
    assert bot.run_publish_mode(create_run_event(run), image="").outcome == "fixed"
    [bot_pull] = bot.github.bot_pulls
    assert bot.github.run_git_text("diff", "--name-only", pull["head"]["sha"], bot_pull["head"]["sha"]) == "main.c"
    assert load_trajectories(bot)[0].facts.notes["pull_request"] == bot_pull["html_url"]


def test_a_dry_run_with_the_build_input_shows_the_patch(bot):
    result = bot(
        create_run_event(bot.push_failing_commit({WORKFLOW_PATH: "not: [a workflow"})),
        mode="dry-run",
        build="gcc -c main.c",
    )
    assert result.outcome == "fixed" and not bot.github.writes
    assert "+#include <stdbool.h>" in result.summary and "gcc -c main.c" in result.summary


def test_failure_from_the_base_is_repaired_there_once(bot):
    bot.github.push({"main.c": BROKEN})
    _, run = bot.open_failing_pull({"README": "Innocent"})
    assert "came from `main`" in bot(create_run_event(run)).summary
    assert bot(create_run_event(run)).outcome == "skipped"
    [bot_pull] = bot.github.bot_pulls
    assert bot_pull["base"]["ref"] == "main" and not bot.github.bot_comments


def test_a_windows_only_error_gets_a_diagnosis_and_no_patch(bot, monkeypatch):
    monkeypatch.setattr(C, "list_substitutes", lambda *_: iter(()))
    matrix = WORKFLOW.replace(
        "ubuntu-latest", "${{ matrix.os }}\n    strategy: {matrix: {os: [ubuntu-latest, windows-2025]}}"
    )
    log = create_job_log(r"D:\a\w\main.c(1,9): error C2065: 'ssize_t': undeclared identifier", image="windows-2025")
    run = bot.github.add_run(
        bot.github.push({WORKFLOW_PATH: matrix}), jobs=[Job("build (windows-2025)", log, labels=("windows-2025",))]
    )
    result = bot(create_run_event(run))
    assert (result.status, result.outcome) == (0, "not_reproduced") and "only on Windows" in result.message
    assert "C2065" in result.summary and "Cause:" in result.summary and not bot.github.writes


def test_no_model_is_called_unless_the_sandbox_shows_the_same_error(bot):
    run = bot.push_failing_commit(
        {"main.c": UNDECLARED}, "gui.cpp:80:10: error: 'class QWidget' has no member named 'grab'"
    )
    with ModelServer() as model:
        result = bot(create_run_event(run), base_url=model.url, rollouts=1)
    assert result.outcome == "not_reproduced" and "debian-build:trixie" in result.message and not model.requests


def test_missing_recipe_does_not_fail_the_step(bot):
    result = bot(
        create_run_event(
            bot.push_failing_commit(
                {"Makefile": None, WORKFLOW_PATH: WORKFLOW.replace("run: make", "uses: octo/build@v1")}
            )
        )
    )
    assert (result.status, result.outcome) == (0, "not_reproduced") and "`build` input" in result.message


def test_step_that_needs_the_runner_is_omitted_and_other_failed_jobs_are_listed(bot):
    later = "      - run: cc -c other.c\n      - {name: Plugin, run: cc -include /opt/sdk/sdk.h -c other.c}\n"
    bot.github.push({WORKFLOW_PATH: WORKFLOW + later, "other.c": "int other;\n"})
    jobs = [Job(log=create_job_log(ERROR), steps=("Run make",)), Job("lint", create_job_log("Bad style"))]
    assert bot(create_run_event(bot.push_failing_commit(jobs=jobs))).outcome == "fixed"
    body = bot.github.bot_pulls[0]["body"]
    assert (
        "make\ncc -c other.c\n```" in body
        and "run in the sandbox: Plugin." in body
        and "| Not checked | lint |" in body
    )


def test_fake_fix_is_rejected_and_not_published(bot):
    run = bot.push_failing_commit({"main.c": UNDECLARED}, UNDECLARED_ERROR)
    with ModelServer(
        create_edit_turn("    return answer > 1 && *words[1];", "#if 0\n    return answer > 1 && *words[1];\n#endif"),
        lambda _: "I give up.",
    ) as model:
        result = bot(create_run_event(run), base_url=model.url, max_steps=3)
    assert (result.status, result.outcome) == (0, "rejected") and not bot.github.writes
    assert "Guards" in result.summary and not result.outputs["patch"]


def test_exhausted_step_budget_is_reported_and_the_commit_is_not_retried(bot):
    run = bot.push_failing_commit({"main.c": UNDECLARED}, UNDECLARED_ERROR)
    with ModelServer(lambda messages: create_tool_call("grep", pattern=f"x{len(messages)}")) as model:
        result = bot(create_run_event(run), base_url=model.url, max_steps=2)
    assert (result.status, result.outcome) == (0, "unfixed") and "raise max-steps" in result.message

    uploaded = {"repair/record": (bot.store / "repair/record").read_bytes()}
    bot.github.add_artifact(bot.github.add_run(bot.green), "compile-fix-store", uploaded)
    assert "An earlier run found no patch" in bot(create_run_event(run), base_url=model.url).message


def test_rollouts_are_stored_and_never_published(bot):
    commented = []

    def create_reply(messages):
        commented.append(bool(bot.github.bot_comments))
        return ACCEPT if "#include <stdbool.h>" in messages[-1].content else create_edit_turn("bool done", "int done")

    with ModelServer(create_reply) as model:
        result = bot(create_run_event(bot.open_failing_pull()[1]), base_url=model.url, rollouts=1)
    assert result.outcome == "fixed" and len(load_trajectories(bot)) == 2
    assert commented[-1] and len(bot.github.bot_comments) == 1
    assert [b"stdbool" in bot.read_file(pull, "main.c") for pull in bot.github.bot_pulls] == [True]


CONTAINER_WORKFLOW = f"""\
jobs:
  build:
    runs-on: ubuntu-latest
    container: {IMAGE}
    steps:
      - uses: actions/checkout@v6
        with: {{submodules: true}}
      - run: sed 's/^/FLAGS=/' vendor/flags >> "$GITHUB_ENV"
      - run: gcc $FLAGS -o app main.c && ./app && make check
"""


def test_container_submodules_and_exports_are_replayed_and_a_failing_test_blocks_the_patch(bot):
    vendor = create_repository(bot.github.root / "acme/vendor.git", {"flags": "-DWANTED\n"})
    run_git(bot.github.clone, "-c", "protocol.file.allow=always", "submodule", "add", vendor, "vendor")
    files = {
        WORKFLOW_PATH: CONTAINER_WORKFLOW,
        ".gitmodules": '[submodule "vendor"]\npath = vendor\nurl = ../vendor.git\n',
        "main.c": f"#ifdef WANTED\n{BROKEN}#endif\n",
        "Makefile": "check:\n\t@echo 'FAIL: another bug'; false\n",
    }
    result = bot(create_run_event(bot.push_failing_commit(files)), image="")
    assert result.outcome == "rejected" and not bot.github.writes
    assert "Builds from clean" in result.summary and "| Checks | Failed: Run gcc" in result.summary


# The second compiler is gcc under another name, with a macro of its own.
MATRIX = """\
jobs:
  build:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        cc: [gcc, gcc-14, clang-99]
        os: [ubuntu-latest, macos-15]
    env:
      CC: ${{ matrix.cc }}
    steps:
      - run: $CC -c main.c ${{ matrix.cc == 'gcc-14' && '-DOTHER' || '' }}
"""


def push_failing_matrix(bot, other_compiler_code):
    source = f"{BROKEN}#ifdef OTHER\n{other_compiler_code}\n#endif\n"
    bot.github.push({WORKFLOW_PATH: MATRIX})
    jobs = [
        Job("build (gcc, ubuntu-latest)", create_job_log(ERROR)),
        Job("build (gcc-14, ubuntu-latest)", conclusion="cancelled"),
    ]
    return create_run_event(bot.push_failing_commit({"main.c": source}, jobs=jobs))


def test_each_linux_compiler_is_checked_and_its_own_errors_are_repaired_too(bot):
    bot(push_failing_matrix(bot, "uint8_t small;"))
    [pull] = bot.github.bot_pulls
    assert b"<stdbool.h>" in bot.read_file(pull, "main.c") and b"<stdint.h>" in bot.read_file(pull, "main.c")
    assert "| Also builds in | build (gcc-14, ubuntu-latest) |" in pull["body"]
    unchecked = pull["body"].partition("| Not checked |")[2].partition("\n")[0]
    assert "(gcc, macos-15)" in unchecked and "(clang-99, ubuntu-latest)" in unchecked


def test_patch_that_fails_with_another_compiler_is_not_published(bot):
    result = bot(push_failing_matrix(bot, "#error not this one"))
    assert result.outcome == "rejected" and "gcc-14" in result.message
    assert not bot.github.writes and not (bot.store / "repair/fix.patch").exists()


SEARCH_SECRETS_SCRIPT = (
    "env; cat /proc/[0-9]*/environ .git/config; grep -rs canary- . /tmp /root /run /github; "
    "test -e /var/run/docker.sock && echo SOCKET-$((1+1)); echo LOOKED-$((1+1))"
)


def test_secrets_are_unreachable_from_the_sandbox_and_model_output_is_escaped(bot):
    key, expected_text = "canary-of-the-model-key", "Closes #1 for @everyone <img src=x> ##[error]x"
    files = {"main.c": UNDECLARED, "look.sh": f"({SEARCH_SECRETS_SCRIPT}) > seen 2>&1; make"}
    pull, run = bot.open_failing_pull(files | {WORKFLOW_PATH: WORKFLOW.replace("make", "sh look.sh && make")})
    bot.github.blobs[f"log/{bot.github.jobs[run['id']][0]['id']}"] = create_job_log(
        f"{UNDECLARED_ERROR} ``` {expected_text}"
    ).encode()
    count = "grep -ac {} all"
    report = "; ".join(f"echo {word}=$({count.format(word)})" for word in ("canary-of", "SOCKET-2", "LOOKED-2"))
    script = create_tool_call(
        "shell", command=f"({SEARCH_SECRETS_SCRIPT}; cat seen) > /var/all 2>&1; cd /var; {report}"
    )
    with ModelServer(
        script,
        create_edit_turn("answer", "count", f"{expected_text}\n::error::y"),
        ACCEPT | {"reason": f"{expected_text} {key}"},
    ) as model:
        result = bot(bot.post_command(pull, "/compile-fix use the argument"), base_url=model.url, openai_api_key=key)
    assert result.outcome == "fixed" and "use the argument" in model.requests[0].text
    assert "canary-of=0\nSOCKET-2=0\nLOOKED-2=2" in model.requests[1].text
    [bot_pull] = bot.github.bot_pulls
    commit = bot.github.run_git_text("show", "-s", "--format=%B", bot_pull["head"]["sha"])
    assert "#1" not in commit and "@everyone" not in commit and "##[" not in result.log
    assert "<img" not in bot_pull["body"].partition("**Cause:**")[2]
    stored = [path.read_text() for path in bot.store.rglob("*") if path.is_file()]
    assert "canary-of-the" not in json.dumps([bot_pull, bot.github.comments, result.summary, result.log, stored])


@pytest.mark.parametrize("stage", ["GET actions/jobs", "build", "POST git/trees", "POST git/refs", "POST pulls"])
def test_sigterm_loses_nothing_and_the_next_run_publishes_once(bot, stage):
    event = create_run_event(bot.push_failing_commit())
    if stage == "build":
        process = bot.start_process(event, build="sleep 300")
        next(line for line in process.stdout if "building" in line)
        process.send_signal(signal.SIGTERM)
    else:
        bot.store_verified_repair(event[1]["workflow_run"]["head_sha"])
        bot.github.inject(stage, after=True, call=lambda: (process.send_signal(signal.SIGTERM), time.sleep(0.1)))
        process = bot.start_process(event, mode="publish")
    result = bot.wait_for_process(process)
    assert (result.status, result.message) == (3, "The run was cancelled.")
    if stage == "build":
        assert load_trajectories(bot)[0].facts.result.exit_cause == "cancelled"
    else:
        bot.run_publish_mode(event)
        assert [bot.read_file(pull, "main.c") for pull in bot.github.bot_pulls] == [FIXED.encode()]


def test_hanging_build_stops_at_the_timeout(bot):
    result = bot(create_run_event(bot.push_failing_commit()), build="sleep 300 & sleep 300", timeout=2)
    assert (result.status, result.outcome) == (3, "error") and "time" in result.message and load_trajectories(bot)


def test_with_no_engine_the_action_does_not_build_on_the_host(bot):
    marker = bot.directory / "built"
    process = bot.start_process(
        create_run_event(bot.push_failing_commit()),
        {"DOCKER_HOST": f"unix://{bot.directory}/absent"},
        image="",
        build=f"touch {marker}",
    )
    result = bot.wait_for_process(process)
    assert result.status == 3 and "Docker" in result.message and not marker.exists()


@pytest.mark.parametrize(
    ("system", "is_match", "tag"),
    [
        ("ubuntu-24.04", True, "24.04"),
        ("Ubuntu\n24.04.1\nLTS", True, "24.04"),
        ("ubuntu-latest", True, "26.04"),
        ("ubuntu-22.04", False, "22.04"),
        ("ubuntu-24.04-arm", False, "24.04"),
    ],
)
def test_runner_toolchain_is_used_only_for_the_same_release_and_architecture(monkeypatch, system, is_match, tag):
    monkeypatch.setattr(sandbox, "get_engine_platform", lambda: ("Ubuntu 24.04.3 LTS", "x86_64"))
    assert (matches_engine_platform(system), get_stock_image_tag(system)) == (is_match, tag)
