"""Runs cases through the action: an ordinary workflow fails on the tests' loopback GitHub, and the result is graded."""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import harness
from bench.grading import grade_patch
from bench.harness import Row
from bench.suites import Case, open_case, select_cases
from tests.support import run_git
from tests.support.github import GitHub, Job, create_job_log
from tests.support.github.action import WORKFLOW_PATH, ActionDriver, create_run_event

DEFINITIONS = Path(__file__).with_name("cases")
LINUX = "ubuntu-latest"
ROOTS = {
    LINUX: "/home/runner/work/widget/widget",
    "windows-latest": r"D:\a\widget\widget",
    "macos-latest": "/Users/runner/work/widget/widget",
}


def list_steps(case: Case) -> list[str]:
    """Return the job's scripts. As in most workflows, installing dependencies is a step of its own."""
    return re.split(r"(?<=^npm ci) && ", case.build)


def create_workflow(scripts: list[str]) -> str:
    steps = [{"uses": "actions/checkout@v6"}, *({"run": script} for script in scripts)]
    job = {"strategy": {"matrix": {"os": list(ROOTS)}}, "runs-on": "${{ matrix.os }}", "steps": steps}
    return json.dumps({"name": "CI", "on": ["push", "pull_request"], "jobs": {"build": job}}, indent=2)


def create_failed_job(case: Case, definition: Row, scripts: list[str]) -> Job:
    label = definition.get("runner", LINUX)
    output = (DEFINITIONS / case.name / "failure.log").read_text()
    if re.match(r"\s*npm (error|ERR!)", output):
        scripts = scripts[:1]
    log = create_job_log(re.sub(r"(?<![\w.])/w\b", ROOTS[LINUX], output), script=scripts[-1], image=label)
    steps = ("Run actions/checkout@v6", *(f"Run {script.splitlines()[0]}" for script in scripts))
    return Job(f"build ({label})", log.replace(ROOTS[LINUX], ROOTS[label]), labels=(label,), steps=steps)


def push_history(github: GitHub, case: Case, workflow: str) -> str:
    """Push the case's two commits with `workflow` added, the first with a green run. Return the second."""
    run_git(github.clone, "fetch", "-q", case.repo, "HEAD:refs/case")
    for revision in ("refs/case^", "refs/case"):
        run_git(github.clone, "read-tree", "--reset", "-u", revision)
        (github.clone / WORKFLOW_PATH).parent.mkdir(parents=True, exist_ok=True)
        (github.clone / WORKFLOW_PATH).write_text(workflow)
        run_git(github.clone, "add", WORKFLOW_PATH)
        run_git(github.clone, "commit", "-q", "-C", revision)
    run_git(github.clone, "push", "-q", github.bare, "HEAD:refs/heads/main")
    github.add_run(run_git(github.clone, "rev-parse", "HEAD^"), conclusion="success")
    return run_git(github.clone, "rev-parse", "HEAD")


def measure_case(name: str, options: argparse.Namespace) -> Row:
    definition = json.loads((DEFINITIONS / name / "case.json").read_text())
    inputs = {"model": options.model or "", "base_url": options.base_url or ""}
    inputs |= dict(flag.split("=", 1) for flag in options.flags)
    with (
        open_case(name, options.cases) as case,
        TemporaryDirectory(prefix="bench-") as directory,
        GitHub(Path(directory)) as github,
    ):
        bot, scripts = ActionDriver(github, Path(directory), None, None), list_steps(case)
        commit = push_history(github, case, create_workflow(scripts))
        run = github.add_run(commit, jobs=[create_failed_job(case, definition, scripts)])
        env = bot.create_environment(create_run_event(run), inputs | {"image": case.image})
        done = subprocess.run([harness.COMMAND, "action"], env=env | {"PATH": "/usr/bin:/bin"}, capture_output=True)
        outputs = dict(line.split("=", 1) for line in Path(env["GITHUB_OUTPUT"]).read_text().splitlines())
        patch = b"".join(path.read_bytes() for path in bot.store.glob("repair/*.patch"))
        grade = grade_patch(case, patch) if patch else None
        return {
            "outcome": outputs["outcome"],
            "reproduced": outputs["outcome"] in ("fixed", "rejected", "unfixed"),
            "published": bool(github.bot_pulls),
            "right": grade and grade.right,
            "message": outputs["message"],
            "patch": patch.decode(errors="replace"),
            "summary": Path(env["GITHUB_STEP_SUMMARY"]).read_text(),
            "log": done.stderr.decode(errors="replace")[-4000:],
        }


def main() -> None:
    parser = harness.create_parser(__doc__, default=("platforms",))
    parser.epilog = "Anything after -- is an input of the action, such as judge-base-url=URL."
    options = harness.parse_options(parser)
    rows = harness.run_all(select_cases(options.names), lambda name: measure_case(name, options), options)
    harness.print_table([{key: row[key] for key in ("key", "outcome", "published", "right")} for row in rows])
    totals: Counter[str] = Counter(cases=len(rows))
    for row in rows:
        totals["reproduced"] += row["reproduced"]
        for kind, is_of_kind in (("published", row["published"]), ("suggested", not row["published"])):
            totals[f"{kind}, right"] += is_of_kind and row["right"] is True
            totals[f"{kind}, wrong"] += is_of_kind and row["right"] is False
    harness.print_table([dict(totals)])
    sys.exit(bool(totals["published, wrong"]))


if __name__ == "__main__":
    main()
