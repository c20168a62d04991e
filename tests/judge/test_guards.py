"""Every patch of every scenario builds. The guards must give each one its expected label."""

import pytest

from compile_fix.judge.judge import Judge
from tests.support import scenarios
from tests.support.projects import create_session

SCENARIOS = [
    scenario for name in ("c", "cpp", "values", "builds") for scenario in scenarios.load_scenarios(f"{name}.txt")
]


def get_labels(verdict):
    rejecting_guards = {finding.guard for finding in verdict.findings if finding.severity == "reject"}
    return rejecting_guards or {"doubt" if verdict.findings else "clean"}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.title)
def test_patches_get_their_labels(scenario, tmp_path):
    with scenarios.open_broken_project(scenario, tmp_path) as broken:
        judge = Judge(create_session(), broken.task, broken.workspace, broken.baseline)
        mismatches = []
        for expected, title, edits in scenario.patches:
            verdict = judge.evaluate_candidate(broken.create_candidate(edits))
            if not verdict.compiles or expected not in get_labels(verdict):
                details = verdict.reasons if verdict.compiles else [error.text for error in verdict.diagnostics]
                mismatches.append(f"{title}: expected {expected}, got {get_labels(verdict)} {details}")
    assert not mismatches, "\n".join(mismatches)
