"""`init`, `doctor`, `workflow_dispatch` and `fix --run`."""

import pytest
import yaml

from compile_fix.action.installation import WORKFLOW_PATH as INSTALLED_PATH
from tests.action.test_packaging import run_linter
from tests.support import IMAGE, create_repository, run_cli
from tests.support.github import Job, create_job_log
from tests.support.github.action import ERROR, FIXED, WORKFLOW, WORKFLOW_PATH
from tests.support.models import ModelServer

WORKFLOWS = {
    ".github/workflows/build.yml": """\
name: C/C++ CI [it's fast]
on: [push]
jobs:
  build:
    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [ubuntu-24.04, windows-2025]}}
    steps: [uses: octo/setup@v1, run: make]
  deploy: {runs-on: ubuntu-latest, environment: production, steps: [run: make]}
  remote: {uses: octo/shared/.github/workflows/a.yml@v1}
""",
    ".github/workflows/invalid.yml": "jobs: [",
    ".github/workflows/labels.yml": "on: issues\njobs: {label: {runs-on: ubuntu-latest, steps: [run: make]}}",
    ".github/workflows/spelling.yml": "on: push\njobs: {spell: {runs-on: ubuntu-latest, steps: [run: echo]}}",
    ".github/workflows/unnamed.yml": "on: push\njobs: {all: {runs-on: ubuntu-24.04, steps: [run: make]}}",
}


@pytest.fixture
def repository(tmp_path):
    return create_repository(tmp_path / "repository", WORKFLOWS)


def test_init_follows_the_workflows_that_build_and_overwrites_only_when_forced(repository):
    status, output = run_cli("init", repository)
    path = repository / INSTALLED_PATH
    text = path.read_text()
    document = yaml.safe_load(text)
    assert (status, document["jobs"]["repair"]["runs-on"]) == (0, "ubuntu-24.04")
    assert document[True]["workflow_run"]["workflows"] == [r"C/C\+\+ CI \[it's fast\]", ".github/workflows/unnamed.yml"]
    assert any("create and approve pull requests" in step for step in output["next_steps"])
    path.write_text(edited := f"{text}# Mine\n")
    assert run_cli("init", repository)[0] == 2 and path.read_text() == edited
    assert run_cli("init", repository, "--force")[0] == 0 and path.read_text() == text


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline"]])
def test_init_output_passes_the_linters(repository, linter):
    run_cli("init", repository)
    run_linter(linter, [repository / INSTALLED_PATH])


def test_init_needs_a_workflow(tmp_path):
    status, output = run_cli("init", create_repository(tmp_path / "empty", {"README": ""}))
    assert status == 2 and "no valid workflow" in output["message"]


def test_doctor_explains_each_job_and_calls_the_model(repository, image):
    with ModelServer("OK") as model:
        status, output = run_cli("doctor", repository, "--base-url", model.url)
    expected = {
        "build (ubuntu-24.04)": (True, "octo/setup"),
        "build (windows-2025)": (False, "windows-2025"),
        "deploy": (False, "environment"),
        "remote": (False, "remote workflow"),
        "": (False, "not valid YAML"),
        "label": (False, "runs on none of"),
        "spell": (False, "No step that builds"),
        "all": (True, ""),
    }
    assert [job["job"] for job in output["jobs"]] == list(expected)
    for job, (replayable, reason) in zip(output["jobs"], expected.values(), strict=True):
        assert job["replayable"] is replayable and reason in job["reason"]
    assert status == 0 and model.requests


def test_doctor_fails_without_docker(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent")
    status, output = run_cli("doctor", repository)
    assert (status, [check["ok"] for check in output["checks"]]) == (1, [False, True])


def test_workflow_dispatch_checks_the_jobs_and_the_permissions(bot, image):
    bot.github.inject("POST pulls", 422, message="No commits between main and main")
    result = bot(("workflow_dispatch", {}))
    assert result.status == 0 and "| build | yes |" in result.summary and not bot.github.pulls
    bot.github.inject("POST git/blobs", 403)
    bot.github.inject("POST pulls", 403, message="Resource not accessible by integration")
    result = bot(("workflow_dispatch", {}))
    assert (
        result.status == 3 and "contents: write failed" in result.message and "pull-requests failed" in result.message
    )
    writes = bot.github.writes
    assert bot(("workflow_dispatch", {}), mode="repair").status == 0 and bot.github.writes == writes


def test_fix_replays_the_job_of_a_run_in_the_local_clone(bot, image, monkeypatch):
    github = bot.github
    jobs = [Job("analyze", create_job_log("other.c:1:1: error: expected ';'")), Job(log=create_job_log(ERROR))]
    files = {WORKFLOW_PATH: WORKFLOW.replace("make", "cc -c main.c"), "Makefile": "all:\n"}
    run = bot.push_failing_commit(files, jobs=jobs)
    job_url = f"{run['html_url']}/job/{github.jobs[run['id']][1]['id']}?pr=1"
    monkeypatch.setenv("GITHUB_API_URL", github.api_url)
    monkeypatch.setenv("GITHUB_SERVER_URL", github.server_url)
    assert "GITHUB_TOKEN" in run_cli("fix", github.clone, "--run", run["html_url"])[1]["message"]
    monkeypatch.setenv("GITHUB_TOKEN", github.token)
    for url in (f"{run['html_url']}0", f"{github.server_url}/acme/widget/pull/1"):
        assert run_cli("fix", github.clone, "--run", url)[0] == 2
    status, output = run_cli("fix", github.clone, "--run", job_url, "--image", IMAGE, "--apply")
    assert (status, output["outcome"]) == (0, "fixed") and not github.writes
    assert FIXED.splitlines()[0] in (github.clone / "main.c").read_text()
