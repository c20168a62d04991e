"""`fix`, `judge`, `build` and `action`."""

import re
import sys
from codecs import BOM_UTF8, BOM_UTF16_LE
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Argument, Option

from compile_fix.cli.boundary import print_and_exit
from compile_fix.cli.options import BUDGET, BUILD, JUDGE, MODEL, SANDBOX, TOOLS, Json, add_settings
from compile_fix.cli.output import get_elapsed_seconds

if TYPE_CHECKING:
    from compile_fix.records import Result
    from compile_fix.settings import Settings

Base = Annotated[str | None, Option(metavar="REV", help="The last good revision. Default: HEAD if dirty, else HEAD^.")]
_URL = re.compile(r"\w[\w+]*://|[\w.-]+@[\w.-]+:")
_SUCCESSES = ("fixed", "already_builds", "skipped", "built")


@add_settings(BUILD | SANDBOX | MODEL | JUDGE | BUDGET | TOOLS)
def run_fix(
    settings: Settings,
    path: Annotated[Path, Argument(metavar="[PATH]", help="The project.")] = Path(),
    base: Base = None,
    run: Annotated[str, Option(metavar="URL", help="A failed GitHub run, whose job is replayed.")] = "",
    output: Annotated[Path | None, Option(metavar="FILE", help="Write the patch here.")] = None,
    apply: Annotated[bool, Option("--apply", help="Apply the patch to the project.")] = False,
    hint: Annotated[str, Option(metavar="TEXT", help="What you know of the cause, for the model.")] = "",
    json: Json = False,
) -> None:
    """Repair a project that does not build."""
    from compile_fix import pipeline
    from compile_fix.agent import Session
    from compile_fix.errors import InvalidInputError
    from compile_fix.snapshot.applying import apply_to_working_tree
    from compile_fix.snapshot.snapshot import Snapshot

    if output and (output.is_dir() or not output.parent.is_dir()):
        raise InvalidInputError(f"--output must name a file in a directory that exists, which {output} is not.")
    session = Session.from_settings(settings)
    with Snapshot.from_directory(path, base) as snapshot:
        if run:
            from compile_fix.action.local_run import fix_run

            result = fix_run(session, snapshot, run, hint)
        else:
            result = pipeline.fix_build(session, snapshot, hint=hint)
        patch = result.candidate.patch if result.candidate and result.outcome == "fixed" else b""
        if patch and output:
            output.write_bytes(patch)
        if patch and apply:
            tree = snapshot.create_tree()
            tree.apply_patch(patch)
            apply_to_working_tree(snapshot.root, tree)
    suggestion, review = result.suggestion.decode(errors="replace"), result.verdict and result.verdict.review
    fields = {
        "break_cause": result.break_cause,
        "exit_cause": result.exit_cause,
        "reward": result.reward,
        "review": review and review.model_dump(include={"accepted", "reason"}),
        "suggestion": suggestion or None,
        "failed_checks": list(result.verdict.regressed_checks if result.verdict else ()),
        "missing_packages": result.missing_packages,
    }
    details = ["Unverified suggestion, which was neither written nor applied:", suggestion] if suggestion else []
    if patch:
        details = [patch.decode(errors="replace")]
        details += ["Pass --apply to change your files, or --output to save the patch."] * (not apply and not output)
    _print_result(result, fields, details, as_json=json)


@add_settings(BUILD | SANDBOX | MODEL | JUDGE)
def run_judge(
    settings: Settings,
    path: Annotated[Path, Argument(metavar="PATH", help="The project, unpatched.")],
    patch: Annotated[Path, Option(metavar="FILE", help="The patch to judge.")],
    reference: Annotated[Path | None, Option(metavar="FILE", help="A fix that is known to be right.")] = None,
    base: Base = None,
    json: Json = False,
) -> None:
    """Judge whether a patch builds, and whether it is a real repair."""
    from compile_fix import pipeline
    from compile_fix.agent import Session
    from compile_fix.snapshot.snapshot import Snapshot

    session = Session.from_settings(settings)
    diff, reference_diff = _read_patch(patch), _read_patch(reference) if reference else None
    with Snapshot.from_directory(path, base) as snapshot:
        result = pipeline.judge_patch(session, snapshot, diff, reference_diff)
    verdict, accepted = result.verdict, result.outcome == "fixed"
    reasons = (verdict.reasons if verdict else []) or ([] if accepted else [result.message])
    fields = {"compiles": bool(verdict and verdict.compiles), "accepted": accepted, "reward": result.reward}
    outcome = {"outcome": "accepted" if accepted else "rejected"} if verdict else {}
    _print_result(result, {**fields, **outcome, "reasons": reasons}, reasons if accepted else [], as_json=json)


@add_settings(SANDBOX | MODEL | BUDGET | TOOLS)
def run_build(
    settings: Settings,
    project: Annotated[str, Argument(metavar="PATH|URL", help="A directory, or a git repository to clone.")],
    output: Annotated[Path | None, Option(metavar="DIR", help="Write the artifacts and a Dockerfile here.")] = None,
    json: Json = False,
) -> None:
    """Find out how a project builds, and build it."""
    from compile_fix import pipeline
    from compile_fix.agent import Session
    from compile_fix.snapshot.snapshot import Snapshot

    session = Session.from_settings(settings)
    is_url = bool(_URL.match(project))
    with (
        Snapshot.from_url(project, session.deadline.get_remaining_seconds())
        if is_url
        else Snapshot.from_directory(Path(project)) as snapshot
    ):
        result = pipeline.build_project(session, snapshot, output, own_checkout=not is_url)
    recipe = result.candidate.recipe if result.candidate else None
    commands, packages = (recipe.commands, recipe.packages) if recipe else ([], ())
    fields = {"commands": commands, "packages": packages, "artifacts": result.artifacts}
    _print_result(result, fields, [f"$ {command}" for command in commands], as_json=json)


def run_action() -> None:
    """Handle the GitHub event in the environment."""
    from compile_fix.action import main

    sys.exit(main())


def _read_patch(path: Path) -> bytes:
    from compile_fix.errors import InvalidInputError

    if not path.is_file():
        raise InvalidInputError(f"There is no patch file at {path}.")
    data = path.read_bytes().removeprefix(BOM_UTF8)
    if data.startswith(BOM_UTF16_LE):
        raise InvalidInputError(f"{path} is UTF-16, as PowerShell's > writes it; use `git diff --output` instead.")
    if not data.strip():
        raise InvalidInputError(f"{path} is empty, so there is no patch to judge.")
    return data if data.endswith(b"\n") else data + b"\n"


def _print_result(result: Result, fields: dict[str, Any], details: list[str], *, as_json: bool) -> NoReturn:
    costs = result.model_dump(include={"trajectory", "model_calls", "tokens", "cost_usd"})
    costs["seconds"] = get_elapsed_seconds()
    data = {"outcome": result.outcome, "message": result.message} | fields | costs
    status = int(result.outcome not in _SUCCESSES)
    if result.outcome == "error":
        status = 3 if result.exit_cause else 2
    print_and_exit(data, "\n".join([f"{data['outcome']}: {result.message}", *details]), status, as_json=as_json)


COMMANDS = (run_fix, run_judge, run_build, run_action)
