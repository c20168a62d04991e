"""`init` and `doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from compile_fix.cli.boundary import print_and_exit
from compile_fix.cli.options import JUDGE, MODEL, Json, add_settings

if TYPE_CHECKING:
    from compile_fix.settings import Settings

RepositoryPath = Annotated[Path, Argument(metavar="[PATH]", help="The repository.")]


def run_init(
    path: RepositoryPath = Path(),
    force: Annotated[bool, Option("--force", help="Overwrite an existing workflow file.")] = False,
    json: Json = False,
) -> None:
    """Write the GitHub workflow that runs compile-fix."""
    from compile_fix.action.installation import install_workflow

    installation = install_workflow(path, overwrite=force)
    message = f"Wrote {installation.path}, which follows {', '.join(installation.workflows)}."
    data = {"outcome": "written", "message": message} | vars(installation) | {"path": str(installation.path)}
    steps = (f"{number}. {step}" for number, step in enumerate(installation.next_steps, 1))
    print_and_exit(data, "\n".join([message, "", *steps]), as_json=json)


@add_settings(MODEL | JUDGE)
def run_doctor(settings: Settings, path: RepositoryPath = Path(), json: Json = False) -> None:
    """Check which jobs can be replayed, and that Docker and the model work."""
    from compile_fix.action.setup import check_setup

    report = check_setup(path, settings)
    data = {
        "outcome": "passed" if report.ok else "failed",
        "message": report.message,
        "jobs": [
            {key: getattr(job, key) for key in ("workflow", "job", "replayable", "reason")} for job in report.jobs
        ],
        "checks": [check.model_dump() for check in report.checks],
    }
    lines = [f"{'yes' if job.replayable else 'no':6} {job.workflow}: {job.job}. {job.reason}" for job in report.jobs]
    lines += [f"{'ok' if check.ok else 'FAILED':6} {check.name}: {check.detail}" for check in report.checks]
    print_and_exit(data, "\n".join([*map(str.rstrip, lines), report.message]), int(not report.ok), as_json=json)


COMMANDS = (run_init, run_doctor)
