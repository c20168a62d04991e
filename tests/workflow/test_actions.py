"""Runs actions from local git repositories in host sandboxes."""

import shutil
import subprocess
from textwrap import dedent

import pytest

from compile_fix import workflow
from compile_fix.records import Environment
from tests.conftest import require
from tests.support import commit_files, create_repository, write_files
from tests.support.projects import open_workspace
from tests.workflow.support import WORKFLOW_PATH, create_workflow, parse_jobs

JAVASCRIPT_ACTION = {
    "action.yml": """
    inputs: {sdk-version: {default: 1}, token: {default: "${{ github.token }}"}}
    runs: {using: node24, main: index.js}
    """,
    "index.js": """
    const fs = require("fs"), env = process.env;
    if (env["INPUT_SDK-VERSION"] == "0") { console.log("::error::Version 0 does not exist"); process.exit(1); }
    const directory = fs.mkdtempSync(`${env.RUNNER_TEMP}/sdk-`);
    const script = `#!/bin/sh\\necho '${env["INPUT_SDK-VERSION"]} [${env.INPUT_TOKEN}]'`;
    fs.writeFileSync(`${directory}/sdk`, script, {mode: 0o755});
    const lines = {[env.GITHUB_PATH]: directory, [env.GITHUB_ENV]: "SDK=set", [env.GITHUB_OUTPUT]: "id=7"};
    for (const [file, line] of Object.entries(lines)) {
      fs.accessSync(file);
      fs.appendFileSync(file, `${line}\\n`);
    }
    console.log("node: v26.1.0");
    """,
}
COMPOSITE_ACTION = {
    "setup/action.yaml": """
    runs:
      using: composite
      steps:
        - {uses: octo/setup-sdk@v1, with: {sdk-version: 3}}
        - {shell: bash, run: 'echo "MODE=$(cat "$GITHUB_ACTION_PATH/mode")" >> "$GITHUB_ENV"; make --version'}
        - {shell: bash, run: "${{ inputs.command || 'true' }}"}
    """,
    "setup/mode": "pinned",
}
BUILD_STEP = "- {name: Build, run: 'echo $(sdk 2>&-) $SDK $MODE ${{ steps.sdk.outputs.id }}'}"


@pytest.fixture
def replay_job(tmp_path, monkeypatch):
    """Return a function that evaluates `steps`, replays them in a new sandbox, and returns the recipe and log."""
    require(shutil.which("node"), "needs node")
    monkeypatch.setattr(workflow.contexts, "TOOL_CACHE_DIRECTORY", str(tmp_path / "cache"))
    log_text = "node: v26.0.0\n" + f"Download action repository 'octo/private@v1' (SHA:{'a' * 40})\n"
    actions = {
        "octo/setup-sdk": JAVASCRIPT_ACTION,
        "octo/tools": COMPOSITE_ACTION,
        "lukka/get-cmake": JAVASCRIPT_ACTION,
    }
    for name, files in actions.items():
        repository = create_repository(tmp_path / "server" / name, {path: dedent(text) for path, text in files.items()})
        commit = subprocess.check_output(["git", "-C", repository, "rev-parse", "HEAD"], text=True).strip()
        log_text += f"Download action repository '{name}@v1' (SHA:{commit})\n"
        commit_files(repository, dict.fromkeys(files, "newer than the commit in the log"))

    def replay_job(steps):
        source = write_files(tmp_path / "source", {WORKFLOW_PATH: create_workflow(dedent(steps) + BUILD_STEP)})
        (matrix_job,) = parse_jobs((source / WORKFLOW_PATH).read_text(), server_url=f"file://{tmp_path}/server")
        temp = write_files(tmp_path / "temp", {"keep": ""})
        environment = Environment(kind="host", env={"RUNNER_TEMP": str(temp)})
        with open_workspace(source, environment=environment) as scratch:
            recipe = workflow.create_job_recipe(matrix_job, environment, scratch.run_step, ["Build"], None, log_text)
        shutil.rmtree(temp)
        temp.mkdir()
        with open_workspace(source, *recipe.steps, environment=environment) as workspace:
            return recipe, workspace.run_build().log.strip()

    return replay_job


def test_a_javascript_action_runs_at_the_logged_commit_without_a_token(replay_job):
    recipe, output = replay_job("""- {uses: octo/setup-sdk@v1, id: sdk, with: {sdk-version: '2 "$(a)"'}}\n""")
    assert output == '2 "$(a)" [] set 7'
    assert [step.phase for step in recipe.steps] == ["setup", "setup", "build"]
    assert recipe.notes == ("The sandbox used node 26.1.0, but CI used 26.0.0.",)


def test_a_composite_action_runs_with_its_files_and_nested_actions(replay_job):
    recipe, output = replay_job("- uses: octo/tools/setup@v1\n")
    assert output == "3 [] set pinned"
    assert len(recipe.commands) == 1


def test_an_action_that_cannot_run_leaves_only_a_note(replay_job):
    recipe, output = replay_job("""
    - {uses: octo/tools/setup@v1, with: {command: echo No token; exit 1}}
    - uses: octo/private@v1
    - uses: octo/setup-sdk@v2
    """)
    assert (output, len(recipe.steps)) == ("", 1)
    assert recipe.notes[0] == "Skipped the action octo/tools/setup@v1, which failed in the sandbox: No token."
    assert recipe.notes[1].startswith("Skipped the action octo/private@v1, which failed in the sandbox: fatal: ")
    assert recipe.notes[2:] == ("Skipped the action octo/setup-sdk@v2.",)


def test_a_substitute_is_used_only_if_the_action_fails(replay_job):
    require(shutil.which("cmake") and shutil.which("ninja"), "needs cmake and ninja")
    assert replay_job("- uses: lukka/get-cmake@v1\n")[1] == "1 [] set"
    recipe, _ = replay_job("- {uses: lukka/get-cmake@v1, with: {sdk-version: 0}}\n")
    assert [step.name for step in recipe.steps] == ["Install cmake", "Install ninja", "Build"]
    assert recipe.notes == (
        "Used a substitute for the action lukka/get-cmake@v1, which failed in the sandbox: Version 0 does not exist.",
    )
