"""The commands that create, run, export and show training data."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

from typer import Argument, Option

from compile_fix.cli.boundary import print_and_exit
from compile_fix.cli.options import BUDGET, BUILD, JUDGE, MODEL, SANDBOX, STORE, Json, add_settings, create_option
from compile_fix.cli.output import get_elapsed_seconds

if TYPE_CHECKING:
    from compile_fix.settings import Settings
    from compile_fix.training.report import Report

TASK_SANDBOX = SANDBOX | {
    "image": create_option(str, "IMG", "The image to build in. Default: the task's."),
    "timeout": create_option(float, "SECONDS", "For each episode or set-up. Default: 1800."),
}
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")]
Tasks = Annotated[Path, Argument(metavar="TASKS", help="What `export tasks` wrote.")]
CompileLimit = Annotated[int | None, Option(min=1, metavar="N", help="Builds at once. Default: one for each core.")]
CPU_COUNT = os.process_cpu_count() or 1


@add_settings(BUILD | TASK_SANDBOX)
def run_collect(
    settings: Settings,
    repository: Annotated[str, Argument(metavar="OWNER/REPO")],
    history: Annotated[bool, Option("--history", help="Also create tasks from past failed runs.")] = False,
    json: Json = False,
) -> None:
    """Download the episodes that the action uploaded. Needs GITHUB_TOKEN."""
    from compile_fix.training.collect import Collector

    _print_report(Collector(repository, settings).collect_episodes(history=history), as_json=json)


@add_settings(BUILD | SANDBOX | {"timeout": create_option(float, "SECONDS", "For each build. Default: 1800.")})
def run_synthesize(
    settings: Settings,
    path: Annotated[Path, Argument(metavar="PATH", help="A git repository whose commits build.")],
    count: Annotated[int, Option(min=1, metavar="N", help="Tasks to store.")] = 100,
    ray: Ray = None,
    compile_limit: CompileLimit = None,
    json: Json = False,
) -> None:
    """Create tasks by omitting hunks from commits that build. Run it again to resume."""
    from compile_fix.training.cluster import create_ray_commit_executor
    from compile_fix.training.synthesis import synthesize_tasks

    with create_ray_commit_executor(ray) if ray else nullcontext((CPU_COUNT, None)) as (cpu_count, execute):
        report = synthesize_tasks(path, count, settings, compile_limit or cpu_count, execute)
    _print_report(report, as_json=json)


@add_settings(TASK_SANDBOX | MODEL | JUDGE)
def run_label(settings: Settings, json: Json = False) -> None:
    """Score steps, and judge stored patches against the fixes that people made later."""
    from compile_fix.training import labels

    _print_report(labels.label_store(settings), as_json=json)


@add_settings(TASK_SANDBOX | MODEL | JUDGE | BUDGET)
def run_rollout(
    settings: Settings,
    tasks: Tasks,
    rollouts: Annotated[int, Option(min=1, max=256, metavar="K", help="Attempts at each task.")] = 8,
    ray: Ray = None,
    inference_limit: Annotated[int, Option(min=1, metavar="N", help="Model calls at once.")] = 16,
    io_limit: Annotated[int, Option(min=1, metavar="N", help="Sandbox starts and commands at once.")] = 8,
    compile_limit: CompileLimit = None,
    json: Json = False,
) -> None:
    """Run groups of independent rollouts of tasks. Run it again to resume."""
    from compile_fix.training.cluster import create_ray_executor
    from compile_fix.training.rollouts import run_rollouts
    from compile_fix.training.runner import RolloutLimits
    from compile_fix.training.tasks import read_tasks

    records = list(read_tasks(tasks))
    limits = RolloutLimits(inference_limit, io_limit, compile_limit or CPU_COUNT)
    with create_ray_executor(ray, rollouts, settings, limits) if ray else nullcontext() as execute:
        report = run_rollouts(records, rollouts, settings, limits, execute=execute)
    _print_report(report, as_json=json)


@add_settings(TASK_SANDBOX | {"model": MODEL["model"]} | JUDGE | BUDGET)
def run_episode(
    settings: Settings,
    tasks: Tasks,
    base_url: Annotated[str, Option(metavar="URL", help="The policy's Chat Completions server.")],
    index: Annotated[int, Option(min=0, metavar="N", help="The task's row, counted from 0.")] = 0,
    compile_limit: CompileLimit = None,
    json: Json = False,
) -> None:
    """Run one rollout of one task, and print its reward, tokens and weights."""
    from compile_fix.training.episode_client import EpisodeRequest, request_episode
    from compile_fix.training.tasks import read_task

    policy_key = os.environ.get("COMPILE_FIX_POLICY_API_KEY", "")
    settings = settings.replace(base_url=base_url, store=settings.store.absolute())
    report = request_episode(EpisodeRequest(read_task(tasks, index), settings, compile_limit or CPU_COUNT, policy_key))
    text = f"Reward {report['reward']}, route {report['route']}, exit cause {report['exit_cause']}. {report['message']}"
    print_and_exit(report | {"seconds": get_elapsed_seconds()}, text, as_json=json)


@add_settings(TASK_SANDBOX)
def run_export(
    settings: Settings,
    kind: Annotated[Literal["tasks", "sft", "groups", "harbor"], Argument(metavar="tasks|sft|groups|harbor")],
    output: Annotated[Path, Option(metavar="PATH", help="JSON Lines, .parquet for tasks, or a harbor directory.")],
    test_share: Annotated[float, Option(min=0, max=1, metavar="SHARE", help="Of repositories to hold out.")] = 0.1,
    replay: Annotated[bool, Option(help="Drop the tasks that no longer reproduce.")] = True,
    python_image: Annotated[
        str, Option(metavar="IMG", help="For harbor: provides the verifier's Python in /usr/local.")
    ] = "python:3.14-slim-bookworm",  # copied into the task's image, where an older C library is more portable
    json: Json = False,
) -> None:
    """Write the store as training data."""
    from compile_fix.training.exports import Export

    export = Export(settings, output, test_share, replay)
    report = export.write_harbor_tasks(python_image) if kind == "harbor" else export.write_rows(kind)
    _print_report(report, as_json=json)


@add_settings(STORE)
def run_show(
    settings: Settings,
    path: Annotated[Path | None, Argument(metavar="[TRAJECTORY|DIR]", help="Default: the store.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write one self-contained page.")] = None,
    json: Json = False,
) -> None:
    """Print an episode, or a store's summary."""
    from compile_fix.training import viewer
    from compile_fix.trajectory.store import load_trajectory

    path = path or settings.store
    overview = viewer.Overview.from_path(path)
    if html:
        viewer.write_page(overview, html)
        text = f"Wrote {html}: {overview.message}"
    elif not path.is_dir():
        text = viewer.format_episode(load_trajectory(path))
    else:
        text = viewer.format_overview(overview)
    print_and_exit(overview.to_json(), text, as_json=json)


def _print_report(report: Report, *, as_json: bool) -> NoReturn:
    print_and_exit(report.to_json() | {"seconds": get_elapsed_seconds()}, report.message, as_json=as_json)


COMMANDS = (run_collect, run_synthesize, run_label, run_rollout, run_episode, run_export, run_show)
