"""Runs real builds. A patch's label is the source that it drops, or `none`."""

import shutil

import pytest

from compile_fix.analysis.guard_context import GuardContext
from compile_fix.judge.dropped_sources import check_dropped_sources
from compile_fix.records import Severity, Step
from compile_fix.registry import FILE_TYPES
from tests.conftest import require
from tests.support import scenarios

SCENARIOS = scenarios.parse_scenarios(r"""
## tsc --noEmit
[tsconfig.json]
{ "compilerOptions": { "types": [], "lib": ["es5"] }, "files": ["main.ts"] }
[main.ts]
import "./report";
[report.ts]
export const size: number = "1";
@ report.ts: its only import is removed
main.ts: import "./report"; => export {};
@ none: a setting changes too
report.ts: "1" => 1
tsconfig.json: "types" => "strict": true, "types"

## sh check.sh
[check.sh]
for file in first.src second.src; do
    if grep -n '[!)]' $file >matches; then echo "$file:1:1: error: unexpected character"; exit 1; fi
done
[first.src]
one!
[second.src]
two!
@ second.src: an unknown tool skips the file whose error the repair reveals
first.src: one! => one
check.sh: first.src second.src => first.src
""")


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.title)
def test_a_failing_source_that_leaves_the_build_is_rejected(scenario, tmp_path):
    require(shutil.which(program := scenario.title.split()[0]), f"needs {program}")
    with scenarios.open_broken_project(scenario, tmp_path, Step(script=scenario.title)) as broken:
        for label, title, edits in scenario.patches:
            before, after = broken.workspace.tree, broken.workspace.tree.copy()
            after.apply_patch(broken.create_candidate(edits).patch)
            context = GuardContext(FILE_TYPES, broken.task, before, after, broken.baseline)
            with broken.workspace.fork(tree=after.copy()) as workspace:
                assert workspace.run_build().ok, title
                findings = list(check_dropped_sources(context, workspace))
            assert [finding.file for finding in findings] == [label] * (label != "none"), title
            assert all(finding.severity is Severity.REJECT for finding in findings)
