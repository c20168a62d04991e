"""Runs evaluated jobs in a local directory."""

import json
import os
import shutil
import subprocess
from textwrap import dedent
from types import SimpleNamespace

import pytest

from compile_fix import workflow
from compile_fix.records import Environment
from tests.conftest import require_tools
from tests.support import commit_files, create_repository, write_files
from tests.workflow.support import WORKFLOW_PATH, create_workflow, parse_jobs

# Each output line that starts with "saw" checks one workflow feature.
FEATURE_PROJECT = {
    WORKFLOW_PATH: """
    on: push
    env: {LEVEL: workflow, KEPT: on}
    defaults: {run: {working-directory: sub dir}}
    jobs:
      build:
        runs-on: ubuntu-latest
        strategy:
          matrix:
            tools: [{cc: gcc}, {cc: clang}]
            type: [Debug, Release]
            exclude: [{tools: {cc: gcc}, type: Debug}, {tools: {cc: clang}, type: Release}]
            include: [{type: Debug, flags: -g}]
        env: {LEVEL: job, CC: "${{ matrix.tools.cc }}"}
        steps:
          - uses: actions/checkout@v4
          - run: echo "saw $CC ${{ matrix.type }}${{ matrix.flags }} $LEVEL $KEPT [${{ secrets.KEY }}] in ${PWD##*/}"
          - run: echo "saw $LEVEL ${{ env.LEVEL }}"
            env: {LEVEL: step}
            if: matrix.tools.cc == 'CLANG' && runner.os == 'Linux'
          - {run: echo saw a failure, if: failure()}
          - run: |
              echo "LEVEL=exported" >> "$GITHUB_ENV"
              echo "$GITHUB_WORKSPACE/bin" >> $GITHUB_PATH
          - id: count
            run: |
              echo "sum=$((1 + 2))" >> "$GITHUB_OUTPUT"
              printf 'LINES<<END\\na=1\\nb\\nEND\\n' >> "$GITHUB_ENV"
          - run: sh ../ci/choose.sh
          - id: greet
            uses: ./.github/actions/greet
            with: {who: "${{ steps.count.outputs.sum }} cells"}
            env: {FROM: caller}
          - {run: "false | true; echo saw no pipefail"}
          - {run: "false | true || echo saw pipefail", shell: bash}
          - {run: "print('saw python')", shell: python}
          - {run: exit 1, continue-on-error: true}
          - name: Build
            working-directory: ${{ github.workspace }}
            run: echo saw $LEVEL $LINES $CHOSEN ${{ steps.greet.outputs.said }} && $CC --version >/dev/null && make -s
    """,
    ".github/actions/greet/action.yml": """
    inputs: {who: {required: true}, greeting: {default: hello}}
    outputs: {said: {value: "${{ steps.say.outputs.words }}"}}
    runs:
      using: composite
      steps:
        - {id: say, shell: bash, run: 'echo "words=${{ inputs.greeting }} ${{ inputs.who }}" >> $GITHUB_OUTPUT'}
        - {shell: bash, run: 'echo "saw $FROM $(ls ${{ github.action_path }}) $(ls Makefile)"'}
    """,
    "ci/choose.sh": 'echo "CHOSEN=$(echo $CC | tr a-z A-Z)" >> "$GITHUB_ENV"\n',
    "sub dir/keep": "",
    "bin/keep": "",
    "Makefile": "all:\n\t@echo saw $(notdir $(firstword $(subst :, ,$(PATH))))\n",
}
COMMON_LINES = ["saw caller action.yml Makefile", "saw no pipefail", "saw pipefail", "saw python"]
EXPECTED_LINES = {
    "Release": [
        "saw gcc Release job on [] in sub dir",
        *COMMON_LINES,
        "saw exported a=1 b GCC hello 3 cells",
        "saw bin",
    ],
    "Debug": [
        "saw clang Debug-g job on [] in sub dir",
        "saw step step",
        *COMMON_LINES,
        "saw exported a=1 b CLANG hello 3 cells",
        "saw bin",
    ],
}


class LocalRunner:
    def __init__(self, directory, files):
        self.root = write_files(directory / "demo", {path: dedent(text) for path, text in files.items()})
        self.environment = Environment(kind="host", root=str(self.root), env={"RUNNER_TEMP": str(directory)})
        self.scripts = []

    def run_step(self, step):
        self.scripts.append(step.script)
        (script := self.root.parent / "script").write_text(step.script)
        process = subprocess.run(
            [part.replace("{0}", str(script)) for part in step.shell],
            cwd=self.root / step.directory,
            env={"PATH": ":".join([*step.path, os.environ["PATH"]])} | step.env,
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0 or step.continue_on_error, process.stderr
        return SimpleNamespace(status=process.returncode, output=process.stdout)

    def collect_output(self, recipe):
        return [
            line for step in recipe.steps for line in self.run_step(step).output.splitlines() if line.startswith("saw")
        ]


def test_recorded_steps_replay_without_the_runner(tmp_path):
    require_tools("clang")
    runner, matrix_jobs = (
        LocalRunner(tmp_path, FEATURE_PROJECT),
        parse_jobs(FEATURE_PROJECT[WORKFLOW_PATH], FEATURE_PROJECT),
    )
    recipes = {
        matrix_job.matrix["type"]: workflow.create_job_recipe(matrix_job, runner.environment, runner.run_step)
        for matrix_job in matrix_jobs
    }
    assert not any("make" in script for script in runner.scripts)
    assert {kind: runner.collect_output(recipe) for kind, recipe in recipes.items()} == EXPECTED_LINES


@pytest.mark.skipif(not shutil.which("act"), reason="needs nektos/act, to compare with")
@pytest.mark.parametrize("kind", EXPECTED_LINES)
def test_act_gives_the_same_output(tmp_path, kind):
    repo = create_repository(tmp_path / "demo", {path: dedent(text) for path, text in FEATURE_PROJECT.items()})
    command = f"act push --json --no-cache-server -P ubuntu-latest=-self-hosted --matrix type:{kind}"
    env = os.environ | {"HOME": str(tmp_path), "ACT_DISABLE_VERSION_CHECK": "1"}
    process = subprocess.run(command.split(), cwd=repo, env=env, capture_output=True, text=True)
    printed = [
        event["msg"].strip() for event in map(json.loads, process.stdout.splitlines()) if event.get("raw_output")
    ]
    assert [line for line in printed if line.startswith("saw")] == EXPECTED_LINES[kind], printed


@pytest.mark.parametrize(
    ("steps", "reached_steps"),
    [
        ('- run: echo CC=clang >> $GITHUB_ENV\n- run: echo "A=$CC" >> ${GITHUB_ENV}\n- run: make', ()),
        ("- run: make\n- run: echo size=$(wc -c <a.out) >> $GITHUB_OUTPUT", ()),
        ("- run: make\n- run: echo size=$(wc -c <a.out) >> $GITHUB_OUTPUT", ["Run make"]),
    ],
)
def test_nothing_runs_unless_the_build_depends_on_it(tmp_path, steps, reached_steps):
    runner = LocalRunner(tmp_path, {})
    assert workflow.create_job_recipe(
        *parse_jobs(create_workflow(steps)), runner.environment, runner.run_step, reached_steps
    ).commands == ["make"]
    assert runner.scripts == []


def test_conditional_export_is_not_evaluated_statically(tmp_path):
    steps = """
    - run: |
        if false; then
          echo CC=clang >> $GITHUB_ENV
        fi
    - run: make
    """
    runner = LocalRunner(tmp_path, {"Makefile": ""})
    assert (
        "CC"
        not in workflow.create_job_recipe(*parse_jobs(create_workflow(steps)), runner.environment, runner.run_step)
        .steps[-1]
        .env
    )


def test_a_container_has_its_variables_and_plain_sh():
    text = """
    jobs:
      build:
        container: {image: "alpine:3", env: {CC: clang}}
        steps: [{uses: actions/checkout@v4, with: {path: src}}, {run: make -C src}]
    """
    (matrix_job,) = parse_jobs(text)
    (step,) = workflow.create_job_recipe(matrix_job, Environment(kind="image", root=matrix_job.root)).steps
    assert (step.shell, step.directory, step.env["CC"]) == (("sh", "-e", "{0}"), "/__w/demo/demo", "clang")


CMAKE = {
    "app/CMakeLists.txt": """
    cmake_minimum_required(VERSION 3.20)
    project(demo NONE)
    add_custom_target(say ALL echo saw ${FIRST} ${SECOND})
    """,
    "app/CMakePresets.json": """
    {"version": 3, "configurePresets": [{"name": "ci", "binaryDir": "out"}],
     "buildPresets": [{"name": "ci", "configurePreset": "ci"}]}
    """,
}


@pytest.mark.parametrize(
    "step",
    [
        """
        - uses: lukka/run-cmake@v10
          env: {TWO: two}
          with:
            cmakeListsTxtPath: ${{ github.workspace }}/app/CMakeLists.txt
            configurePreset: ci
            configurePresetAdditionalArgs: "['-DFIRST=one', `-DSECOND=$[env.TWO]`]"
            buildPreset: ci
        """,
        """
        - uses: lukka/run-cmake@v3
          with:
            cmakeListsTxtPath: app/CMakeLists.txt
            buildDirectory: out
            cmakeAppendedArgs: -DFIRST=one -DSECOND=two
        """,
        """
        - uses: threeal/cmake-action@v2
          with: {source-dir: app, generator: Unix Makefiles, options: "FIRST=one\\nSECOND=two"}
        """,
    ],
)
def test_cmake_action_substitutes(tmp_path, step):
    require_tools("cmake")
    runner = LocalRunner(tmp_path, CMAKE)
    recipe = workflow.create_job_recipe(*parse_jobs(create_workflow(step), CMAKE), runner.environment)
    assert ([step.phase for step in recipe.steps], runner.collect_output(recipe)) == (
        ["build", "build"],
        ["saw one two"],
    )


def test_another_repository_is_checked_out_and_built_in_set_up(tmp_path):
    create_repository(tmp_path / "octo/zlib", {"Makefile": "all:\n\t@echo saw zlib\n"})
    steps = """
    - {uses: actions/checkout@v4, with: {repository: octo/zlib, path: deps/zlib, ref: main}}
    - {run: make, working-directory: deps/zlib}
    - run: make
    """
    runner = LocalRunner(tmp_path, {"Makefile": "all:\n\t@echo saw demo\n"})
    (matrix_job,) = parse_jobs(create_workflow(steps), server_url=f"file://{tmp_path}")
    recipe = workflow.create_job_recipe(matrix_job, runner.environment)
    assert [step.phase for step in recipe.steps] == ["setup", "setup", "build"]
    assert runner.collect_output(recipe) == ["saw zlib", "saw demo"]


def test_vcpkg_is_bootstrapped_at_the_pinned_commit(tmp_path):
    vcpkg = write_files(
        tmp_path / "microsoft/vcpkg.git", {"bootstrap-vcpkg.sh": "#!/bin/sh\necho saw the chosen one\n"}
    )
    (vcpkg / "bootstrap-vcpkg.sh").chmod(0o755)
    pinned_commit = commit_files(vcpkg, {})
    commit_files(vcpkg, {"bootstrap-vcpkg.sh": "#!/bin/sh\necho saw the latest\n"})
    steps = f"- {{uses: lukka/run-vcpkg@v11, with: {{vcpkgGitCommitId: '{pinned_commit}'}}}}\n- run: make"
    runner = LocalRunner(tmp_path, {"Makefile": "all:\n\t@echo saw $(VCPKG_ROOT) $(VCPKG_DEFAULT_TRIPLET)\n"})
    recipe = workflow.create_job_recipe(
        *parse_jobs(create_workflow(steps), server_url=f"file://{tmp_path}"), runner.environment
    )
    without_apt = recipe.replace(steps=recipe.steps[1:])
    assert runner.collect_output(without_apt) == ["saw the chosen one", f"saw {runner.root}/vcpkg x64-linux"]


def get_first_step(text, files=None, **trigger):
    [job] = parse_jobs(text, files, **trigger)
    return workflow.create_job_recipe(job, Environment(kind="image", root=job.root)).steps[0]


def test_workflow_overrides_ci_but_no_github_variable():
    step = get_first_step(create_workflow("- {run: make, env: {CI: false, GITHUB_REPOSITORY: other}}"))
    assert (step.env["CI"], step.env["GITHUB_REPOSITORY"]) == ("false", "octo/demo")
    assert get_first_step(create_workflow("- run: make")).env["CI"] == "true"


@pytest.mark.parametrize(
    ("other_event", "event_name", "expected"),
    [
        ("push", "push", "make release "),
        ("push", "workflow_dispatch", "make debug false"),
        ("release", "push", "make debug false"),
    ],
)
def test_only_a_dispatched_run_has_input_defaults(other_event, event_name, expected):
    inputs = "{target: {default: debug}, fast: {type: boolean}}"
    text = create_workflow("- run: make ${{ inputs.target || 'release' }} ${{ inputs.fast }}")
    text = text.replace("on: push", f"on: {{{other_event}: null, workflow_dispatch: {{inputs: {inputs}}}}}")
    assert get_first_step(text, event_name=event_name).script == expected


@pytest.mark.parametrize(
    ("pattern", "matches"), [("*.lock", False), ("**/*.lock", True), ("a/**/b.lock", True), ("./a", True)]
)
def test_star_in_hash_files_matches_no_slash(pattern, matches):
    text = create_workflow(f"- run: make ${{{{ hashFiles('{pattern}') }}}}")
    assert (get_first_step(text, {"a/b.lock": ""}).script != "make ") == matches
