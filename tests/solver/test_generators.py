import subprocess

import pytest

from compile_fix import pipeline
from compile_fix.records import BreakCause, Recipe, Step
from compile_fix.snapshot.snapshot import Snapshot
from tests.conftest import require_tools
from tests.support import commit_files, create_repository, npm_projects, run_git
from tests.support.models import ScriptedModel, create_tool_call
from tests.support.projects import HOST, create_session, fix_repository

GO_MOD = "module example.com/app\n\ngo 1.22\n\nreplace example.com/util => ./util\n"
GO_MAIN = 'package main\n\nimport _ "example.com/util"\n\nfunc main() {}\n'


def create_stale_project(path, main="export {};\n"):
    require_tools("npm", "tsc")
    npm_projects.commit_version(npm_projects.create_project(path, main), "2.0.0", update_lockfile=False)
    return path


def test_a_stale_lockfile_is_a_proven_fix(tmp_path):
    result = fix_repository(create_stale_project(tmp_path), build=npm_projects.BUILD)
    assert (result.outcome, result.break_cause) == ("fixed", BreakCause.STALE_LOCKFILE)
    assert result.candidate.generated_paths == ("package-lock.json",)
    assert b'+      "version": "2.0.0"' in result.candidate.patch


def test_a_set_up_step_that_finds_a_stale_lockfile_is_repaired(tmp_path):
    recipe = Recipe(
        environment=HOST, steps=(Step(script="npm ci", phase="setup"), Step(script="ls node_modules/ticker"))
    )
    with Snapshot.from_directory(create_stale_project(tmp_path)) as snapshot:
        result = pipeline.fix_build(create_session(build=None), snapshot, [recipe])
    assert result.outcome == "fixed"


def test_a_model_migrates_the_code_after_the_lockfile_is_regenerated(tmp_path):
    edit = create_tool_call(
        "edit", path="main.ts", old=npm_projects.MAIN, new='import { holdFor } from "ticker";\nholdFor(2000);\n'
    )
    solver, reviewer = ScriptedModel(edit), ScriptedModel({"reason": "Right.", "accept": True})
    result = fix_repository(
        create_stale_project(tmp_path, npm_projects.MAIN), solver, reviewer, build=npm_projects.BUILD
    )
    assert result.outcome == "fixed"
    assert b"+++ b/package-lock.json" in result.candidate.patch
    assert "holdFor(duration" in solver.requests[0].text
    assert "regenerated package-lock.json: ticker 1.0.0 -> 2.0.0" in reviewer.requests[0].text


def test_a_protected_lockfile_is_not_regenerated(tmp_path):
    result = fix_repository(create_stale_project(tmp_path), build=npm_projects.BUILD, protected_paths=("*.json",))
    assert (result.outcome, result.candidate) == ("unfixed", None)


def test_regeneration_never_undoes_an_upgrade(tmp_path):
    require_tools("npm", "tsc")
    repo = npm_projects.create_project(tmp_path)
    npm_projects.commit_version(repo, "2.0.0")
    run_git(repo, "checkout", "HEAD^", "--", "package.json")
    run_git(repo, "commit", "--amend", "--no-edit")
    result = fix_repository(repo, build=npm_projects.BUILD)
    assert (result.outcome, result.candidate) == ("unfixed", None)


def test_go_regenerates_its_vendor_directory(tmp_path):
    require_tools("go")
    files = {
        "go.mod": f"{GO_MOD}\nrequire example.com/util v1.0.0\n",
        "main.go": GO_MAIN,
        "util/go.mod": "module example.com/util\n",
        "util/util.go": "package util\n",
    }
    repo = create_repository(tmp_path, files)
    subprocess.run(["go", "mod", "vendor"], cwd=repo, check=True)
    commit_files(repo, {})
    commit_files(repo, {"go.mod": files["go.mod"].replace("v1.0.0", "v1.1.0"), "util/more.go": "package util\n"})
    result = fix_repository(repo, build="go list ./...")
    assert result.outcome == "fixed"
    assert set(result.candidate.generated_paths) == {"vendor/modules.txt", "vendor/example.com/util/more.go"}


@pytest.mark.parametrize(("addition", "is_regenerated"), [("", True), (', "scripts": {}', False)])
def test_only_a_version_edit_by_the_model_regenerates_the_lockfile(tmp_path, addition, is_regenerated):
    require_tools("npm")
    manifest = '{\n"name": "util",\n"version": "1.0.0"\n}\n'
    files = {"package.json": '{"workspaces": ["util"]}\n', "util/package.json": manifest}
    repo = create_repository(tmp_path, files)
    subprocess.run(["npm", "install", "--package-lock-only", "--offline", "--silent"], cwd=repo, check=True)
    commit_files(repo, {})
    edit = create_tool_call("edit", path="util/package.json", old='"1.0.0"', new=f'"2.0.0"{addition}')
    solver, reviewer = ScriptedModel(edit, "No fix.", "No fix."), ScriptedModel({"reason": "Right.", "accept": True})
    result = fix_repository(repo, solver, reviewer, build="grep -q 2.0.0 package-lock.json")
    assert (result.outcome == "fixed") == is_regenerated
    assert not is_regenerated or result.candidate.generated_paths == ("package-lock.json",)


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_new_package_is_installed_only_after_a_review(tmp_path, is_accepted):
    require_tools("npm")
    repo = npm_projects.create_project(tmp_path)
    recipe = Recipe(
        environment=HOST, steps=(Step(script="npm ci", phase="setup"), Step(script="ls node_modules/clock"))
    )
    edit = create_tool_call(
        "edit", path="package.json", old='"ticker":', new='"clock": "file:ticker-2.0.0.tgz",\n"ticker":'
    )
    # With a second hunk, the minimizer tries to remove each, and the installed package would hide the difference.
    solver = ScriptedModel([edit, create_tool_call("edit", path="main.ts", old="(2)", new="(3)")], "No fix.", "No fix.")
    reviewer = ScriptedModel({"reason": "Unknown.", "accept": is_accepted}, {"reason": "Right.", "accept": True})
    with Snapshot.from_directory(repo) as snapshot:
        result = pipeline.fix_build(create_session(solver, reviewer, build=None), snapshot, [recipe])
    assert '+    "clock"' in reviewer.requests[0].text
    if is_accepted:
        assert (result.outcome, result.candidate.generated_paths) == ("fixed", ("package-lock.json",))
        assert "adds the dependency clock" in str(*result.verdict.findings)
    else:
        assert (result.outcome, len(reviewer.requests)) == ("unfixed", 1)
        assert "A review refused to fetch" in solver.requests[1].text
