import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix import workflow
from compile_fix.errors import InvalidInputError
from compile_fix.workflow import documents
from compile_fix.workflow.compilers import get_job_compiler
from compile_fix.workflow.discovery import list_job_statuses
from compile_fix.workflow.matrix import expand_matrix
from tests.workflow.support import WORKFLOW_PATH, InMemoryFiles, create_workflow, parse_jobs

MATRIX = """
on: [push]
jobs:
  build:
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.image }}
    strategy:
      matrix:
        os: [ubuntu-24.04, windows-latest]
        tools: [{cc: gcc, std: 17}, {cc: clang-18, std: 20}]
        type: [Debug, Release]
        exclude:
          - {os: windows-latest, tools: {cc: GCC}}
          - {os: windows-latest, type: Debug}
        include:
          - {type: Debug, flags: -g}
          - {image: "debian:12", os: ubuntu-22.04}
    steps: &steps
      - run: make CC=${{ matrix.tools.cc }}
  again:
    runs-on: [self-hosted, linux]
    environment: {name: production}
    steps: *steps
"""


def test_matrix_jobs_have_the_names_that_the_api_reports():
    assert [matrix_job.name for matrix_job in parse_jobs(MATRIX)] == [
        "build (ubuntu-24.04, gcc, 17, Debug)",
        "build (ubuntu-24.04, gcc, 17, Release)",
        "build (ubuntu-24.04, clang-18, 20, Debug)",
        "build (ubuntu-24.04, clang-18, 20, Release)",
        "build (windows-latest, clang-18, 20, Release)",
        "build (ubuntu-22.04, debian:12)",
        "again",
    ]


def test_matrix_job_has_its_platform_container_and_root():
    first, *_, windows, in_container, deploying = parse_jobs(MATRIX)
    assert (first.matrix["flags"], first.container, first.root) == ("-g", "", "/home/runner/work/demo/demo")
    assert (first.is_linux, windows.is_linux, deploying.is_linux) == (True, False, True)
    assert (in_container.container, in_container.root) == ("debian:12", "/__w/demo/demo")
    assert (first.has_environment, deploying.has_environment) == (False, True)


def test_closest_job_is_selected_for_each_other_linux_compiler():
    results = parse_jobs(MATRIX)
    others = workflow.find_other_compiler_jobs(
        results, workflow.find_matrix_job(results, "build (ubuntu-24.04, gcc, 17, Release)")
    )
    assert [(get_job_compiler(matrix_job), matrix_job.name) for matrix_job in others] == [
        ("clang-18", "build (ubuntu-24.04, clang-18, 20, Release)"),
        ("gcc", "build (ubuntu-22.04, debian:12)"),
    ]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("- run: make", "gcc"),
        ("- {run: make, env: {CXX: /usr/bin/g++-13}}", "gcc-13"),
        ("- run: cmake -B b -DCMAKE_CXX_COMPILER=clang++-17", "clang-17"),
        ("- run: echo CC=clang >> $GITHUB_ENV\n- run: make", "clang"),
        ("- {uses: egor-tensin/setup-clang@v2, with: {version: 19}}", "clang-19"),
    ],
)
def test_compiler_is_detected_in_variables_options_and_actions(steps, expected):
    assert get_job_compiler(*parse_jobs(create_workflow(steps))) == expected


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("[push]", "[push]\t# a tab").encode(),
    ],
)
def test_encoding_and_line_endings_do_not_change_the_document(encode):
    text = MATRIX.replace("run: make", "run: |\n          true\n          make")
    assert documents.load_yaml(encode(text), "ci.yml") == documents.load_yaml(text.encode(), "ci.yml")


def test_scalars_follow_yaml_1_2():
    text = b"on: [yes, no, off, 3.10, '3.10', 010, 0x10, 1_000, 12:30, 2027-01-02, True, ~]"
    expected = ["yes", "no", "off", 3.1, "3.10", 10, 16, "1_000", "12:30", "2027-01-02", True, None]
    assert documents.load_yaml(text, "ci.yml") == {"on": expected}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(b"#" * (2**20 + 1), "limit of 1 MB", id="large"),
        pytest.param(b"[" * 5000, "not valid YAML", id="deep"),
        (b"jobs: [", "not valid YAML"),
        (b"name: caf\xe9\njobs: {}", "UTF-8"),
        (b"jobs: &self {a: *self}", "anchor 'self'"),
        (b"", "at its top level"),
        (b"jobs: {a: {steps: make}}", "at jobs.a.steps"),
        (b"jobs: {a: {uses: ./.github/workflows/ci.yml}}", "calls itself"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)), "aliases expand"),
        ("jobs: {a: {strategy: {matrix: {" + "".join(f"a{n}: [1, 2], " for n in range(30)) + "}}}}", "combinations"),
    ],
)
def test_invalid_file_raises_with_the_cause(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        parse_jobs(text)


NAMES = f"""
jobs:
  named:
    name: Linux ${{{{ matrix.cc }}}}
    strategy: {{matrix: {{cc: [gcc, clang], version: [3.10]}}}}
  plain:
    name: Plain [x]
    strategy: {{matrix: {{version: [3.10], flags: [{"x" * 120}, ""]}}}}
  planned:
    strategy: {{matrix: "${{{{ fromJSON(needs.plan.outputs.matrix) }}}}"}}
  tagged:
    name: Release ${{{{ needs.plan.outputs.tag }}}}
  remote:
    uses: octo/workflows/.github/workflows/build.yml@v1
"""


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("Linux clang", "named"),
        ("Linux clang (clang, 3.1)", "named"),
        ("Plain [x] (3.1)", "plain"),
        (f"Plain [x] (3.1, {'x' * 81}...", "plain"),
        ("planned (gcc, 14)", "planned"),
        ("Release v2", "tagged"),
        ("remote / linux", "remote"),
        ("Linux icc", None),
    ],
)
def test_a_job_is_found_by_its_name(name, key):
    matrix_job = workflow.find_matrix_job(parse_jobs(NAMES), name)
    assert (matrix_job and matrix_job.job_id) == key


def test_a_local_reusable_workflow_gets_its_inputs():
    caller = """
    jobs:
      linux:
        strategy: {matrix: {cc: [gcc, clang]}}
        uses: ./.github/workflows/build.yml
        with: {cc: "${{ matrix.cc }}"}
    """
    callee = """
    on: {workflow_call: {inputs: {cc: {type: string}, runner: {default: ubuntu-24.04}}}}
    jobs:
      compile:
        runs-on: ${{ inputs.runner }}
        steps: [{run: "make CC=${{ inputs.cc }}"}]
    """
    matrix_job = workflow.find_matrix_job(
        parse_jobs(caller, {".github/workflows/build.yml": callee}), "linux (clang) / compile"
    )
    assert (matrix_job.labels, get_job_compiler(matrix_job)) == (("ubuntu-24.04",), "clang")


def test_the_checkout_is_that_of_the_jobs_own_repository():
    (matrix_job,) = parse_jobs(
        create_workflow("""
        - {uses: actions/checkout@v4, with: {repository: octo/other, path: other}}
        - {uses: actions/checkout@v4, with: {repository: octo/private, ref: v2, token: "${{ secrets.TOKEN }}"}}
        - {uses: actions/checkout@v4, with: {path: "${{ github.workspace }}/my src", submodules: recursive}}
        """)
    )
    assert (matrix_job.checkout_options, matrix_job.root) == (
        ("my src", True, False, (("octo/private", "v2"),)),
        "/home/runner/work/demo/demo/my src",
    )


axes = st.dictionaries(st.sampled_from("abc"), st.lists(st.sampled_from("xyz"), min_size=1, unique=True), min_size=1)


@given(axes, st.data())
def test_excluded_combination_that_is_included_again_moves_to_the_end(axes, data):
    product = [dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values())]
    selected = data.draw(st.sampled_from(product))
    results = [
        combination.values for combination in expand_matrix(axes | {"exclude": [selected], "include": [selected]})
    ]
    assert results == [*(point for point in product if point != selected), selected]


@pytest.mark.parametrize(("event", "job_count"), [("push", 1), ("workflow_dispatch", 0)])
def test_workflow_that_follows_runs_is_listed_only_if_it_also_builds_commits(event, job_count):
    text = create_workflow("- run: make").replace("on: push", f"on: [workflow_run, {event}]")
    assert len(list(list_job_statuses(InMemoryFiles({WORKFLOW_PATH: text})))) == job_count
