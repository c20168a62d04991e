import pytest

from compile_fix.github.events import SkipEvent, SlashCommand
from compile_fix.github.logs import JobLog, parse_os_release
from compile_fix.github.resources import Comment, Run
from compile_fix.github.triage import iterate_failures
from tests.support.github import Job, create_job_log


def triage_jobs(github, client, *jobs):
    return next(iterate_failures(client, Run.model_validate(github.add_run("a" * 40, jobs=jobs))))


def read_real_log(shared, name):
    return (shared / f"data/job-logs/{name}.log").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["pandas-clang-template-error", "torchsparse-msvc-error"])
def test_real_build_failures_are_found(github, client, shared, name):
    failure = triage_jobs(github, client, Job(log=read_real_log(shared, name)))
    assert failure.diagnostics[0].tool == "compiler" and failure.diagnostics[0].line and not failure.is_linux


@pytest.mark.parametrize("name", ["simdcsv-a", "numpy-test-segfault", "pip-network-failure", "gh-cli-go-test"])
def test_other_real_failures_are_skipped(github, client, shared, name):
    with pytest.raises(SkipEvent, match=r"in its tests|on the network"):
        triage_jobs(github, client, Job(log=read_real_log(shared, name)))


def test_real_log_gives_the_system_checkout_directory_and_merge_base(shared):
    log = JobLog(read_real_log(shared, "simdcsv-a"))
    assert (parse_os_release(log.system), log.checkout_directory) == (
        "ubuntu:24.04",
        "/home/runner/work/simdcsv/simdcsv",
    )
    assert log.find_merge_base("1f416b776237f6aadd0bc4f13f7ee24735015d31").startswith("a72ab56")
    assert log.built_commit.startswith("84c33e9") and not log.find_merge_base("b" * 40)


def test_linux_job_is_preferred_among_failed_jobs(github, client):
    error = create_job_log("a.c:1:1: error: expected ';'")
    others = [Job(f"build ({n})", error, labels=("macos-15",)) for n in range(30)]
    assert triage_jobs(github, client, *others, Job("linux", error)).job.name == "linux"
    assert len(github.requests) == 2


@pytest.mark.parametrize(
    ("body", "fields", "expected"),
    [
        (f"/compile-fix {'A' * 40} use\r\nthe new API ", {}, {"commit": "a" * 40, "hint": "use\r\nthe new API"}),
        ("/compile-fix\r\n", {}, {}),
        ("/compile-fix abc1234", {}, {"hint": "abc1234"}),
        ("/compile-fix Apply\r\n", {}, {"is_apply": True}),
        ("/compile-fix apply the rename", {}, {"hint": "apply the rename"}),
        ("/compile-fix use int", {"path": "a.c", "line": 3}, {"hint": "use int (a review comment on a.c:3)"}),
    ],
)
def test_command_parsing(body, fields, expected):
    assert SlashCommand.parse_comment(Comment(id=1, body=body, **fields)) == SlashCommand(comment_id=1, **expected)


def test_every_failed_job_is_read_and_equal_failures_are_merged(github, client):
    jobs = [Job(f"a test {n}", create_job_log("FAIL: parse")) for n in range(10)]
    jobs += [Job(f"build {n}", create_job_log(f"{name}.c:1:1: error: expected ';'")) for n, name in enumerate("aab")]
    failures = iterate_failures(client, Run.model_validate(github.add_run("a" * 40, jobs=jobs)))
    assert [failure.job.name for failure in failures] == ["build 0", "build 2"]
