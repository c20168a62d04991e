"""The verifier of an exported Harbor task. It runs in a container of its own, which receives the agent's source.

It runs as root and holds the judge's key. Builds run as `nobody`, who can read neither its memory nor its files.
"""

import ctypes
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

from compile_fix.agent import Session
from compile_fix.models import create_models
from compile_fix.records import Candidate, Environment, Recipe, Task, Verdict
from compile_fix.registry import FILE_TYPES
from compile_fix.settings import Settings
from compile_fix.snapshot.listing import list_source
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.source.git import run_git
from compile_fix.source.tree import Tree
from compile_fix.training.replay import replay_task
from compile_fix.training.tasks import TaskRecord

BUILD_VARIABLES_PATH = Path("/tests/build-variables")
REWARD_PATH = Path("/logs/verifier/reward.json")
NOBODY_UID = 65534
PR_SET_NO_NEW_PRIVS = 38


def create_submitted_patch(tree: Tree, submission: Path) -> bytes:
    """Return the changes in `submission`. A new file counts if it is source code beside the original files."""
    directories = {Path(path).parent for path in tree.base.files}
    for path in tree.base.files | set(list_source(submission, is_repository=False).regular_files):
        file = submission / path
        if not file.is_file() or file.resolve() != file:
            tree.delete_file(path)
        elif tree.exists(path) or (FILE_TYPES.is_code(path) and Path(path).parent in directories):
            tree.write_bytes(path, file.read_bytes())
    return tree.create_patch()


def judge_submission(task: Task, submission: Path, settings: Settings) -> Verdict:
    source = Path(task.source.repository)
    run_git(source, "init", "--quiet")
    run_git(source, "add", "--force", "--all")  # the source may include files that it ignores
    with Snapshot.from_directory(source) as snapshot:
        if not (patch := create_submitted_patch(snapshot.create_tree(), submission)):
            return Verdict(compiles=False)
        shutil.rmtree(submission, ignore_errors=True)  # no build may use the agent's outputs
        with replay_task(TaskRecord(task), settings, snapshot=snapshot) as prepared:
            session = replace(Session.from_settings(settings), judge_model=create_models(settings, training=True)[1])
            return prepared.judge_candidate(Candidate(patch=patch, recipe=task.recipe, author="model"), session)


def _create_unprivileged_recipe(recipe: Recipe) -> Recipe:
    """Builds get the variables that the image had when it was built, and none of those that Harbor passes."""
    image_env = dict(entry.split("=", 1) for entry in BUILD_VARIABLES_PATH.read_text().split("\0") if entry)
    environment = Environment(kind="host", env=image_env | recipe.environment.env, uid=NOBODY_UID)
    steps = [step.replace(continue_on_error=True) if step.phase == "setup" else step for step in recipe.steps]
    return recipe.replace(environment=environment, steps=tuple(steps), packages=())


def main() -> None:
    """A null reward writes no file, which Harbor reports as an error of the trial."""
    for directory in ("/tests", "/logs"):  # the reference, and the reward
        Path(directory).chmod(0o700)
    if ctypes.CDLL(None).prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0):
        raise OSError("prctl(PR_SET_NO_NEW_PRIVS) failed, so a build could gain privileges from a setuid program.")
    os.chdir("/")
    task = Task.model_validate_json(Path("/tests/task.json").read_bytes())
    settings = Settings(
        model="none",
        judge_model=os.environ.get("COMPILE_FIX_JUDGE_MODEL") or None,
        judge_base_url=os.environ.get("COMPILE_FIX_JUDGE_BASE_URL") or None,
        store=REWARD_PATH.parent / "store",
    )
    submission = Path(task.recipe.environment.root)
    verdict = judge_submission(task.replace(recipe=_create_unprivileged_recipe(task.recipe)), submission, settings)
    print(verdict.model_dump_json())
    if verdict.reward is not None:
        REWARD_PATH.write_text(json.dumps({"reward": verdict.reward}))


if __name__ == "__main__":
    main()
