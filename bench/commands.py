"""Times every command, and the action in its container, in each language, on a small and on a large repository."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from unidiff import PatchSet

from bench import action, harness
from bench.suites import Case, open_case, select_cases
from bench.training import Script, run_product, serve_model
from tests.support import run_git, write_files
from tests.support.github import GitHub
from tests.support.github.action import WORKFLOW_PATH, ActionDriver, create_run_event
from tests.support.github.container import build_action_image, run_container

# By language: a case, and the suffix and the text of the sources that make its repository large.
LANGUAGES = {
    "C": ("c-missing-ctype-crlf", "c", "int unit@(int x) { return x + @; }\n"),
    "C++": ("cpp-transitive-include-removed", "cpp", "int unit@(int x) { return x + @; }\n"),
    "Rust": ("rust-trait-import-missing", "rs", "fn unit@(x: i32) -> i32 { x + @ }\n"),
    "Go": ("go-missing-import", "go", "package unit\n\nfunc unit@(x int) int { return x + @ }\n"),
    "Java": ("java-missing-import", "java", "class Unit@ { int add(int x) { return x + @; } }\n"),
    "Kotlin": ("kotlin-missing-import", "kt", "fun unit@(x: Int) = x + @\n"),
    "TypeScript": ("ts-missing-import", "ts", "export const unit@ = (x: number) => x + @;\n"),
    "Python": ("python-missing-import", "py", "def unit@(x: int) -> int:\n    return x + @\n"),
    "C#": ("csharp-missing-using", "cs", "class Unit@ { int Add(int x) => x + @; }\n"),
}


def create_repositories(case: Case, files: dict[str, str], directory: Path) -> tuple[Path, Path]:
    """Return a repository with `files` and the two commits of `case`, and a clone with the repair amended."""
    broken, repaired = directory / "broken", directory / "repaired"
    run_git(directory, "clone", "-q", "-c", "gc.auto=0", case.repo, broken)
    run_git(broken, "reset", "-q", "--hard", "HEAD^")
    run_git(write_files(broken, files), "add", "-A")
    run_git(broken, "commit", "-q", "--amend", "--no-edit")
    run_git(broken, "cherry-pick", "origin/main")
    run_git(directory, "clone", "-q", "-c", "gc.auto=0", broken, repaired)
    run_git(repaired, "apply", "--index", case.reference)
    run_git(repaired, "commit", "-q", "--amend", "--no-edit")
    return broken, repaired


def create_reference_script(case: Case) -> Script:
    """Return one turn that makes the edits of the case's reference."""
    assert case.reference
    edits = [
        {
            "path": file.path,
            "old": "".join(line[1:] for line in hunk.source),
            "new": "".join(line[1:] for line in hunk.target),
        }
        for file in PatchSet(case.reference.read_text("latin-1"))
        for hunk in file
    ]
    return [[("edit", edit) for edit in edits]]


def measure_commands(case: Case, repaired: Path, url: str, directory: Path) -> Iterator[tuple[str, float]]:
    common = ("--image", case.image, "--store", directory / "store")
    judge = ("--judge-base-url", url, "--judge-model", "judge")
    models, build, tasks = ("--base-url", url, *judge), ("--build", case.build), directory / "tasks.jsonl"
    # By name: the arguments, and the fields that a successful run reports.
    commands = {
        "doctor": ((case.repo, *models), {"outcome": "passed"}),
        "fix": ((case.repo, *build, *models, *common), {"outcome": "fixed"}),
        "judge": ((case.repo, "--patch", case.reference, *build, *judge, *common), {"reward": 1}),
        "build": ((repaired, "--model", "none", *common), {"outcome": "built"}),
        "export": (("tasks", "--output", tasks, *common), {"exported": 1}),
        "rollout": ((tasks, "--rollouts", 2, *models, *common), {"rewards": {"1": 2}}),
        "episode": ((tasks, *models, *common), {"reward": 1}),
        "label": ((*judge, *common), {}),
        "show": (("--store", directory / "store"), {}),
        "synthesize": ((repaired, "--count", 1, *build, *common), {"added": 1}),
        "init": ((repaired,), {}),
    }
    for name, (arguments, expected) in commands.items():
        report, seconds, _ = run_product(name, *arguments)
        if not expected.items() <= report.items():
            print(f"{name} failed: {report['message']}", file=sys.stderr)
        yield name, seconds if expected.items() <= report.items() else float("nan")


def measure_action(case: Case, image: str, url: str, directory: Path) -> Iterator[tuple[str, float]]:
    """Time a repair that opens a pull request, then `collect` of the run that the merged repair turns green."""
    with GitHub(directory) as github:
        bot, scripts = ActionDriver(github, directory, None, None), action.list_steps(case)
        commit = action.push_history(github, case, action.create_workflow(scripts))
        run = github.add_run(commit, jobs=[action.create_failed_job(case, {}, scripts)])
        models = {"base_url": url, "judge_base_url": url, "judge_model": "judge"}
        start_time = time.monotonic()
        with redirect_stdout(None):
            result = run_container(bot, image, create_run_event(run), image=case.image, **models)
        yield "action", time.monotonic() - start_time
        assert result.outcome == "fixed", result
        github.add_run(github.bot_pulls[0]["head"]["sha"], conclusion="success")
        env = {"GITHUB_TOKEN": github.token, "GITHUB_API_URL": github.api_url, "GITHUB_SERVER_URL": github.server_url}
        arguments = [github.repository, "--history", "--image", case.image, "--store", directory / "collected"]
        start_time = time.monotonic()
        output = subprocess.check_output(
            [harness.COMMAND, "collect", *arguments, "--json"],
            env=env | {"PATH": "/usr/bin"},
            stderr=subprocess.DEVNULL,
        )
        yield "collect", time.monotonic() - start_time
        assert json.loads(output)["tasks"] == 1, output


def measure_language(language: str, file_count: int, image: str, cases: Path | None) -> harness.Row:
    name, suffix, template = LANGUAGES[language]
    with open_case(select_cases([name])[0], cases) as case, TemporaryDirectory(prefix="bench-") as directory_name:
        directory = Path(directory_name)
        files = {f"testdata/{n // 200}/unit{n}.{suffix}": template.replace("@", str(n)) for n in range(file_count)}
        files[WORKFLOW_PATH] = action.create_workflow(action.list_steps(case))
        broken, repaired = create_repositories(case, files, directory)
        case = replace(case, repo=broken)
        with serve_model(0, {"default": create_reference_script(case)}) as url:
            seconds = dict(measure_commands(case, repaired, url, directory))
            seconds |= measure_action(case, image, url, directory)
    return {name: round(value, 1) for name, value in seconds.items()}


def main() -> None:
    parser = harness.create_parser(__doc__, default=list(LANGUAGES))
    parser.add_argument("--files", type=int, nargs="+", default=[0, 20_000], help="sources to add to each repository")
    options = harness.parse_options(parser)
    with build_action_image() as image:

        def measure_key(key: str) -> harness.Row:
            language, file_count = key.split()
            return measure_language(language, int(file_count), image, options.cases)

        keys = [f"{language} {count}" for count in options.files for language in options.names]
        harness.print_table(harness.run_all(keys, measure_key, options))


if __name__ == "__main__":
    main()
