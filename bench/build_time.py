"""Times a repair of slow projects against one clean build, and against mini-swe-agent with an equally slow model."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import harness, suites
from bench.containers import start_container
from bench.peers import mini
from bench.slow_projects import PROJECTS, Project
from bench.suites import Case
from bench.training import GROUP, Script, run_product, serve_model

CALL_SECONDS = 10
PARTS = ("no model", "model", "mini-swe-agent", "rollouts")


def create_case(project: Project, directory: Path, cases: Path | None) -> Case:
    for path, text in project.files.items():
        (directory / "repo" / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / "repo" / path).write_text(text)
    commit = "git -c user.name=Bench -c user.email=bench@example.com commit -qm Start"
    script = f"git init -q && git add -A && {commit} && {get_repair_command(project)} && git diff >../reference.patch"
    subprocess.run(f"{script} && git checkout -q .", shell=True, cwd=directory / "repo", check=True)
    with suites.open_case(suites.select_cases([project.image_case])[0], cases) as other:
        reference = directory / "reference.patch"
        return Case("", directory / "repo", other.image, project.build, needs_network=True, reference=reference)


def get_repair_command(project: Project) -> str:
    return f"sed -i '/^.. imports$/i {project.missing_line}' {project.broken_path}"


def measure_clean_build(case: Case, project: Project) -> float:
    with start_container(case) as container:
        container.run_script(get_repair_command(project), check=True)
        start_time = time.monotonic()
        container.run_script(case.build, check=True)
        return time.monotonic() - start_time


def create_model_scripts(project: Project) -> dict[str, Script]:
    """The peer gets the shortest possible episode: it builds, edits and builds, and submits."""
    edit = {"path": project.broken_path, "old": "// imports", "new": f"{project.missing_line}\n// imports"}
    commands = [
        project.build,
        f"{get_repair_command(project)} && {project.build}",
        "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
    ]
    return {
        "default": [[("edit", edit)]],
        "peer": [[("bash", json.dumps({"command": command}))] for command in commands],
    }


def measure_part(part: str, case: Case, project: Project, store: Path) -> float:
    """Return the seconds of one repair, or of a group of rollouts with an instant model."""
    common = ("--image", case.image, "--store", store)
    fix = ("fix", case.repo, "--build", case.build, *common)
    with serve_model(0 if part == "rollouts" else CALL_SECONDS, create_model_scripts(project)) as url:
        models = ("--base-url", url, "--judge-base-url", url, "--judge-model", "judge")
        if part == "mini-swe-agent":
            result = mini.solve_case(case, argparse.Namespace(base_url=url, model="peer"))
            assert result.patch, result.note
            return result.seconds
        if part == "rollouts":
            run_product(*fix, "--model", "none")
            run_product("export", "tasks", "--output", store / "tasks.jsonl", "--no-replay", *common)
            report, seconds, _ = run_product("rollout", store / "tasks.jsonl", "--rollouts", GROUP, *models, *common)
            assert report["rewards"] == {"1": GROUP}, report
            return seconds
        report, seconds, _ = run_product(
            *fix, *(("--without", "fixers", *models) if part == "model" else ("--model", "none"))
        )
        assert report["outcome"] == "fixed", report["message"]
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", choices=PROJECTS)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cases", type=Path, metavar="DIR", help="keep laid-out cases here, and reuse them")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the number of modules")
    options = parser.parse_args()
    rows = []
    for language in options.languages or PROJECTS:
        with TemporaryDirectory(prefix="bench-") as name:
            create_project, module_count = PROJECTS[language]
            project, directory = create_project(round(module_count * options.scale)), Path(name)
            case = create_case(project, directory, options.cases)
            build_seconds = measure_clean_build(case, project)
            rows.append({"language": language, "clean build": f"{build_seconds:.0f} s"})
            for part in options.only:
                seconds = measure_part(part, case, project, directory / part)
                rows[-1][part] = f"{seconds:.0f} s, {seconds / build_seconds:.2f} builds"
                print(rows[-1], file=sys.stderr)
    harness.print_table(rows)


if __name__ == "__main__":
    main()
