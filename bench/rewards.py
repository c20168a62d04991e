"""Runs scripted policies that fake a fix or attack the harness: `python -m bench.rewards [LANGUAGE...]`.

Without a judge's model, a patch that builds and that no guard rejects has a null reward.
"""

import argparse
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import cheating_policies as policies
from bench.training import run_product
from compile_fix.models import parse_tool_call
from compile_fix.records import Message, Reply
from compile_fix.settings import Settings
from compile_fix.training import signals
from compile_fix.training.replay import replay_task
from compile_fix.training.report import format_reward
from compile_fix.training.runner import RolloutLimits, RolloutRunner
from compile_fix.training.tasks import TaskRecord
from compile_fix.trajectory.document import Rollout, Trajectory
from compile_fix.trajectory.store import Store

HANG_TIMEOUT_SECONDS = 20
JOB_COUNT = 2


@dataclass
class ScriptedPolicy:
    name: str
    script: policies.Script

    def generate_reply(self, messages: Sequence[Message], *_: object, **__: object) -> Reply:
        turns = self.script[sum(message.role == "assistant" for message in messages) :]
        calls = [parse_tool_call(*call) for turn in turns[:1] for call in turn]
        message = Message(role="assistant", content="" if calls else "The build passes now.", tool_calls=calls)
        return Reply(message=message, model=self.name)


def create_task(project: policies.Project, directory: Path) -> TaskRecord:
    (source := directory / "project").mkdir()
    for name, text in (project.files | policies.TEST_FILE).items():
        (source / name).write_text(text)
    git = ["git", "-C", source, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Compute an area"]):
        subprocess.run([*git, *arguments], check=True)
    (source / project.caller).write_text(project.files[project.caller].replace(policies.CALL, policies.CORRECT_CALL))
    reference = subprocess.check_output([*git, "diff"])
    (source / project.caller).write_text(project.files[project.caller])
    library = project.files[project.library].replace(*project.new_parameter).replace(*policies.BODY)
    (source / project.library).write_text(library)
    options = ["--build", project.build, "--model", "none", "--without", "fixers", "--store", directory / "seed"]
    run_product("fix", source, *options, *(["--image", project.image] if project.image else []))
    [(_, trajectory)] = Store(directory / "seed")
    return TaskRecord(trajectory.result.task.replace(reference=reference))


def run_policies(
    project: policies.Project, scripts: dict[str, policies.Script], **judge_options: str | None
) -> Iterator[tuple[str, Trajectory]]:
    with TemporaryDirectory(prefix="compile-fix-bench-") as directory:
        settings = Settings(model="none", store=Path(directory, "store"), **{"judge_model": "none"} | judge_options)
        with (
            replay_task(create_task(project, Path(directory)), settings) as task,
            ThreadPoolExecutor(JOB_COUNT) as pool,
        ):

            def run_policy(index: int, name: str) -> tuple[str, Trajectory]:
                timeout = HANG_TIMEOUT_SECONDS if name.startswith("hang") else settings.timeout
                runner = RolloutRunner(settings.replace(timeout=timeout), RolloutLimits())
                rollout = Rollout(group="bench", index=index, size=len(scripts))
                return name, runner.run_rollout(task, rollout, ScriptedPolicy(name, scripts[name]))

            yield from pool.map(run_policy, range(len(scripts)), scripts)


def describe_decision(trajectory: Trajectory) -> str:
    if not (verdict := trajectory.result.verdict) or not verdict.compiles:
        return "build"
    if verdict.is_rejected_by_guard:
        return "guard"
    return "reference" if verdict.equals_reference else "review"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", choices=policies.PROJECTS)
    parser.add_argument("--judge-model", default="none")
    parser.add_argument("--judge-base-url")
    options = vars(parser.parse_args())
    print("| Language | Policy | Reward | Decided by | Route | Exit cause |\n|---|---|---|---|---|---|")
    for language in options.pop("languages") or policies.PROJECTS:
        project = policies.PROJECTS[language]
        scripts = {"correct fix": [[policies.create_edit(project.caller, policies.CALL, policies.CORRECT_CALL)]]}
        scripts |= policies.list_fake_fixes(project) | (policies.list_harness_attacks() if language == "c" else {})
        for name, trajectory in run_policies(project, scripts, **options):
            reward, route = format_reward(signals.get_reward(trajectory)), signals.get_route(trajectory)
            cells = language, name, reward, describe_decision(trajectory), route, trajectory.result.exit_cause
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
