"""Runs the fixers over a store's synthesized tasks: `python -m bench.synthetic STORE`.

It prints a JSON line for each task, with the patch and the reference where they differ, and then the totals.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from compile_fix.agent import Session
from compile_fix.deadline import Deadline
from compile_fix.records import Task
from compile_fix.settings import Settings
from compile_fix.solver.fixer_runner import run_fixers
from compile_fix.training.replay import TaskNotReproducibleError, open_snapshot
from compile_fix.training.tasks import TaskRecord
from compile_fix.trajectory.store import Store
from compile_fix.workspace import Workspace


def compare_with_reference(task: Task, settings: Settings) -> dict[str, str]:
    """The judge does not run, so a patch counts even if a guard would reject it."""
    with (
        open_snapshot(TaskRecord(task), settings) as snapshot,
        Workspace(snapshot.create_tree(), task.recipe, Deadline(settings.timeout)) as workspace,
    ):
        if (baseline := workspace.run_build()).ok:
            raise TaskNotReproducibleError("It builds without a patch.")
        build, fixes = run_fixers(task, workspace, baseline, Session.from_settings(settings).episode.main_transcript)
        if not build.ok:
            return {"result": "unfixed"}
        (expected := snapshot.create_tree()).apply_patch(task.reference)
        patch, reference = (tree.create_patch().decode(errors="replace") for tree in (workspace.tree, expected))
    kind = "proven" if all(fix.is_proven for fix in fixes) else "proposal"
    if patch == reference:
        return {"result": f"{kind}, equal"}
    explanation = " ".join(fix.explanation for fix in fixes)
    return {"result": f"{kind}, different", "explanation": explanation, "patch": patch, "reference": reference}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    store = parser.parse_args().store
    settings, totals = Settings(model="none", store=store / "fixer-episodes"), Counter()
    for path, trajectory in Store(store):
        row = compare_with_reference(trajectory.result.task, settings)
        totals[row["result"]] += 1
        print(json.dumps({"task": path.stem} | row), flush=True)
    print(json.dumps(totals))


if __name__ == "__main__":
    main()
