"""Runs the action against the loopback GitHub server, with the environment that the runner would provide."""

import json
import subprocess
from dataclasses import dataclass

from compile_fix import action
from compile_fix.action import handoff
from compile_fix.records import Candidate, Environment, Outcome, Recipe, Result, Step, Verdict
from compile_fix.trajectory.redaction import Redactor
from tests.support import COMMAND, IMAGE, run_git, write_files
from tests.support.github.jobs import Job, create_job_log
from tests.support.github.state import BASE_REPOSITORY

WORKFLOW = """\
name: CI
on: [push, pull_request]
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: make
"""
WORKFLOW_PATH = ".github/workflows/ci.yml"
BROKEN = "int main(void)\n{\n    bool done = 1;\n    return !done;\n}\n"
FIXED = "#include <stdbool.h>\n" + BROKEN
ERROR = "main.c:3:5: error: unknown type name 'bool'\n    3 |     bool done = 1;\nmake: *** [Makefile:2: app] Error 1"
PROJECT = {
    WORKFLOW_PATH: WORKFLOW,
    "Makefile": "app: main.c\n\t$(CC) -o app main.c\n",
    "main.c": "int main(void) { return 0; }\n",
}


def create_run_event(run):
    return "workflow_run", {"action": "completed", "workflow_run": run}


def create_comment_event(comment):
    issue = {"number": comment["issue"], "pull_request": {"url": "https://example.com/"}}
    return "issue_comment", {"action": "created", "issue": issue, "comment": comment}


@dataclass
class ActionResult:
    status: int
    outputs: dict
    summary: str
    log: str

    @property
    def outcome(self):
        return self.outputs["outcome"]

    @property
    def message(self):
        return self.outputs["message"]


class ActionDriver:
    """A project that builds at commit `green`, with the action installed."""

    def __init__(self, github, directory, monkeypatch, capfd):
        self.github, self.directory, self._monkeypatch, self._capfd = github, directory, monkeypatch, capfd
        self.workspace = directory / "workspace"
        self.workspace.mkdir()
        self.store = self.workspace / "compile-fix-store"
        self.green = github.push(PROJECT)

    def push_failing_commit(self, files=None, output=ERROR, **fields):
        sha = self.github.push({"main.c": BROKEN} | (files or {}))
        return self.github.add_run(sha, **{"jobs": [Job(log=create_job_log(output))]} | fields)

    def open_failing_pull(self, files=None, *, fork=False, start=None, **fields):
        """Return the pull request and its failed run."""
        head = self.github.push(files or {"main.c": BROKEN}, "topic", start=start)
        pull = self.github.add_pull("topic", fork=fork, **fields)
        log = create_job_log(ERROR, merged=(head, pull["base"]["sha"]))
        return pull, self.github.add_run(head, "topic", event="pull_request", fork=fork, jobs=[Job(log=log)])

    def post_command(self, pull, text="/compile-fix", author="maintainer"):
        return create_comment_event(self.github.add_comment(pull["number"], text, author))

    def store_verified_repair(
        self, commit, files=None, *, merged_with="", patch=None, explanation="A header is missing.", **result_fields
    ):
        """Write the repair job's output to the store, so that publishing can be tested without a build."""
        if patch is None:
            clone = self.github.clone
            run_git(clone, "fetch", "-q", self.github.bare, commit)
            run_git(clone, "checkout", "-qf", "--detach", commit)
            run_git(clone, "merge", "-q", "--no-edit", merged_with or commit)
            run_git(write_files(clone, files or {"main.c": FIXED}), "add", "-A")
            patch = subprocess.run(["git", "-C", clone, "diff", "--cached"], capture_output=True, check=True).stdout
        recipe = Recipe(environment=Environment(kind="image", image=IMAGE), steps=(Step(script="make"),))
        candidate = Candidate(patch=patch, recipe=recipe, author="fixer", explanation=explanation)
        result = Result(outcome=Outcome.FIXED, message="Fixed.", candidate=candidate, verdict=Verdict(compiles=True))
        result = result.replace(**result_fields)
        handoff.save_record(
            handoff.RepairRecord(commit=commit, merged_with=merged_with, result=result), self.store, Redactor()
        )

    def create_environment(self, event, inputs, env=None):
        name, payload = event
        (self.directory / "event.json").write_text(
            json.dumps({"repository": BASE_REPOSITORY | {"default_branch": "main"}} | payload)
        )
        for file in ("output", "summary"):
            (self.directory / file).write_text("")
        all_inputs = {"github_token": self.github.token, "image": IMAGE} | inputs
        return {
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": str(self.directory / "event.json"),
            "GITHUB_OUTPUT": str(self.directory / "output"),
            "GITHUB_STEP_SUMMARY": str(self.directory / "summary"),
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_REPOSITORY": self.github.repository,
            "GITHUB_API_URL": self.github.api_url,
            "GITHUB_SERVER_URL": self.github.server_url,
            "GITHUB_RUN_ID": "1",
            "RUNNER_ENVIRONMENT": "github-hosted",
            **{f"INPUT_{key.upper().replace('_', '-')}": str(value) for key, value in all_inputs.items()},
            **(env or {}),
        }

    def __call__(self, event, env=None, **inputs):
        """Run the action in this process, which avoids the start-up time."""
        with self._monkeypatch.context() as patch:
            for name, value in self.create_environment(event, inputs, env).items():
                patch.setenv(name, value)
            status = action.main()
        return self.read_result(status, "".join(self._capfd.readouterr()))

    def run_publish_mode(self, event, **inputs):
        return self(event, mode="publish", **inputs)

    def start_process(self, event, env=None, **inputs):
        env = {"PATH": "/usr/local/bin:/usr/bin:/bin"} | self.create_environment(event, inputs, env)
        return subprocess.Popen(
            [COMMAND, "action"], env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def wait_for_process(self, process):
        log = process.communicate()[0]
        return self.read_result(process.returncode, log)

    def read_result(self, status, log):
        assert "Traceback" not in log, log
        outputs = dict(line.split("=", 1) for line in (self.directory / "output").read_text().splitlines())
        print(log, outputs)
        return ActionResult(status, outputs, (self.directory / "summary").read_text(), log)

    def read_file(self, pull, path):
        return self.github.run_git_bytes("show", f"{pull['head']['sha']}:{path}")
