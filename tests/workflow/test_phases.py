import pytest

from compile_fix import workflow
from compile_fix.records import Environment
from tests.workflow.support import WORKFLOW_PATH, InMemoryFiles, create_workflow, parse_jobs

ENVIRONMENT = Environment(kind="image", root="/work/demo")
SCRIPTS = {
    "ci/build.sh": 'cd "$(dirname "$0")/.."\ncmake -B out && cmake --build out\n[ -z "$TOKEN" ] || scp out/a host:\n',
    "ci/install-deps.sh": "cd /tmp/zlib && make install\n",
    "ci/run.py": "print('anything')\n",
}


def format_phases(*steps, failed=None, find_failing_step=None):
    """Return a character per step: its phase's initial, uppercase if it also runs tests, or "-" if it is omitted."""
    step_list = "".join(
        f"- name: s{i}\n  uses: {step}\n" if "@v" in step else f"- name: s{i}\n  run: |\n    {step}\n"
        for i, step in enumerate(steps)
    )
    reached_steps = () if failed is None else ("Set up job", *(f"s{i}" for i in range(failed + 1)))
    if recipe := workflow.create_job_recipe(
        *parse_jobs(create_workflow(step_list), SCRIPTS),
        ENVIRONMENT,
        reached_steps=reached_steps,
        find_failing_step=find_failing_step,
    ):
        letters = {step.name: step.phase[0].upper() if step.runs_tests else step.phase[0] for step in recipe.steps}
        return "".join(letters.get(f"s{i}", "-") for i in range(len(steps)))
    return None


@pytest.mark.parametrize(
    ("steps", "failed", "expected"),
    [
        (["sudo apt-get install cmake make", "gcc --version", "cmake -B b", "cmake --build b", "ctest"], 3, "ssbbt"),
        (["./autogen.sh", "./configure", "make -j$(nproc) 2>&1", "make check", "gh release upload v1"], 1, "bbbt-"),
        (["make", "make test", "make clean", "make CC=clang"], 0, "btbb"),
        (["make && make check"], 0, "B"),
        (["./configure", "make check"], None, "bB"),
        (["make", "make check"], 1, "bB"),
        (["meson setup b", "meson test -C b"], None, "bB"),
        (["$CXX a.cc -o a && ./a"], None, "B"),
        (["scan-build --exclude vendor ninja -C b -j 2"], None, "b"),
        (["make -v", "${WRAPPER} cmake -B b", "scl enable gcc-toolset-14 make"], None, "sbb"),
        (["CC=$XCC make clean check"], None, "B"),
        (["just build", "tox run -e py314-typing", "tox run -e docs", "rm -f build"], None, "bbt-"),
        (["pip install numpy", "python -m pip install -v -e ."], None, "sb"),
        (["ci/install-deps.sh", "bash ci/build.sh"], None, "sb"),
        (["mkdir out", "python3 ci/run.py"], 1, "sB"),
        (["git clone https://example.com/zlib", "cd zlib && ./configure && make", "make"], 2, "ssb"),
        (["make dist && tar xf demo.tar && cd demo && make"], None, "b"),
        (["make", "actions/upload-artifact@v4", "make examples"], 0, "b-b"),
        (["make", "octo/setup-sdk@v1", "make examples", "make test"], 0, "b---"),
        (["make", "docker run sdk", "make examples"], 0, "b--"),
        (["make", "pip install pytest", "pytest"], 0, "b--"),
        (["octo/setup-sdk@v1", "make"], 1, "-b"),
        (["clang-format -n --Werror a.c", "cmake -B b", "make format", "make", "make lint"], 3, "cbcbc"),
        (["make", "docker run sdk", "make check-format && git diff --exit-code"], 0, "b-c"),
        (["make && scp a.out host:"], 0, None),
        (["docker run sdk make"], 0, None),
        (["octo/build@v1"], 0, None),
        (["echo 'make all' # then make", "make lint"], None, None),
    ],
)
def test_phases(steps, failed, expected):
    assert format_phases(*steps, failed=failed) == expected


@pytest.mark.parametrize(("failing_index", "expected"), [(None, "b-btbb"), (4, "b-btb-"), (3, "b-bt--"), (1, "b-btbb")])
def test_recipe_ends_where_the_last_green_commit_fails_but_keeps_the_first_compile(failing_index, expected):
    steps = ["cmake .", "actions/upload-artifact@v4", "make", "ctest", "make examples", "make package"]
    assert format_phases(*steps, failed=0, find_failing_step=lambda _: failing_index) == expected


def test_last_green_commit_is_not_built_if_ci_reached_every_build_step():
    assert format_phases("cmake .", "make", "make examples", "ctest", failed=2, find_failing_step=pytest.fail) == "bbbt"


def test_steps_with_the_same_name_are_distinguished_by_occurrence():
    steps = "- run: python3 ci/run.py\n" * 3
    recipe = workflow.create_job_recipe(
        *parse_jobs(create_workflow(steps), SCRIPTS), ENVIRONMENT, reached_steps=["Run python3 ci/run.py"] * 2
    )
    assert [step.phase for step in recipe.steps] == ["setup", "build"]


def test_check_that_installs_its_tool_also_runs_in_set_up():
    steps = "- run: pip install clang-format && clang-format -n --Werror a.c\n- run: make"
    recipe = workflow.create_job_recipe(*parse_jobs(create_workflow(steps)), ENVIRONMENT)
    phases = [(step.phase, step.continue_on_error) for step in recipe.steps]
    assert phases == [("setup", True), ("build", False), ("check", False)]


def test_only_steps_that_do_not_build_may_fail():
    steps = "- run: sudo sysctl vm.mmap_rnd_bits=28\n- run: mkdir b\n- {run: make, continue-on-error: true}"
    assert [
        step.continue_on_error
        for step in workflow.create_job_recipe(*parse_jobs(create_workflow(steps)), ENVIRONMENT).steps
    ] == [
        True,
        False,
        False,
    ]


def test_a_check_between_builds_that_ci_never_reached_may_fail():
    steps = "- run: cmake .\n- run: python3 ci/run.py\n- run: make\n- run: python3 ci/run.py\n- run: make examples"
    recipe = workflow.create_job_recipe(
        *parse_jobs(create_workflow(steps), SCRIPTS), ENVIRONMENT, reached_steps=["Run make"]
    )
    assert [step.continue_on_error for step in recipe.steps] == [False, False, False, True, False]


def test_notes_list_the_skipped_steps():
    steps = """
    - uses: actions/checkout@v4
    - uses: actions/cache@v4
    - {uses: octo/setup-sdk@v1, id: sdk}
    - {name: Choose, run: "echo ${{ fromJSON(steps.sdk.outputs.json) }}"}
    - run: make
    """
    assert workflow.create_job_recipe(*parse_jobs(create_workflow(steps)), ENVIRONMENT).notes == (
        "Skipped the action octo/setup-sdk@v1.",
        "Skipped the step 'Choose'. fromJSON was given '', which is not JSON.",
    )


def test_invalid_step_is_skipped_and_the_others_are_kept():
    text = create_workflow("""- {name: Odd, run: ls, shell: "bash '"}\n- run: make""")
    text = text.replace("on: push", "on: {workflow_dispatch: {inputs: [a]}}")
    [recipe] = workflow.discover_workflow_recipes(InMemoryFiles({WORKFLOW_PATH: text}), ENVIRONMENT)
    assert recipe.commands == ["make"] and "quote that is not closed" in recipe.notes[0]


def test_discovered_recipes_are_ranked_least_specialized_first():
    text = """
    jobs:
      asan: {runs-on: ubuntu-latest, steps: [run: make CFLAGS=-fsanitize=address]}
      mac: {runs-on: macos-15, steps: [run: make mac]}
      lint: {runs-on: ubuntu-latest, steps: [run: clang-format -n a.c]}
      build:
        runs-on: ubuntu-latest
        strategy: {matrix: {cc: [clang, gcc]}}
        steps:
          - run: |
              sudo apt-get -qq update && sudo DEBIAN_FRONTEND=noninteractive apt-get -y install \\
                libz-dev $EXTRA g++-multilib > /dev/null # and more
          - run: make CC=${{ matrix.cc }}
    """
    tree = InMemoryFiles(
        {WORKFLOW_PATH: text, ".github/workflows/broken.yml": "jobs: [", ".github/workflows/copy.yml": text}
    )
    plain, sanitized = workflow.discover_workflow_recipes(tree, ENVIRONMENT)
    assert (plain.commands, sanitized.commands) == (["make CC=gcc"], ["make CFLAGS=-fsanitize=address"])
