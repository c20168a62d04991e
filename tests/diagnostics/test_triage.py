import pytest

from compile_fix.diagnostics import classify_log, is_network_failure
from tests.diagnostics.test_parsing import GCC, TIMESTAMP


def create_job_log(*steps):
    return "".join(f"##[group]Run step\necho No space left on device\n##[endgroup]\n{step}\n" for step in steps)


FAILED = "\n##[error]Process completed with exit code 2."


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (GCC, "build"),
        (create_job_log("fine", GCC + FAILED, "upload"), "build"),
        (create_job_log(GCC, "1 tests failed out of 9" + FAILED), "test"),
        (create_job_log('t.cpp(9): error: in "sum": check failed\n*** 1 failure is detected' + FAILED), "test"),
        (create_job_log(GCC + "0% tests passed, 3 tests failed out of 3" + FAILED), "build"),
        (create_job_log("CMake Error at get.cmake:9 (message):\n  Each download failed!" + FAILED), "network"),
        (create_job_log("c++: fatal error: Killed signal terminated program cc1plus" + FAILED), "infrastructure"),
        (create_job_log("make: *** [Makefile:9: lint] Error 1" + FAILED), "unknown"),
        ("", "unknown"),
    ],
)
def test_triage(text, kind):
    assert classify_log(text).kind == kind


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("pandas-clang-template-error", "build"),
        ("torchsparse-msvc-error", "build"),
        ("simdcsv-a", "test"),
        ("numpy-test-segfault", "test"),
        ("gh-cli-go-test", "test"),
        ("pip-network-failure", "network"),
    ],
)
def test_triage_of_real_jobs(shared, name, kind):
    with (shared / f"data/job-logs/{name}.log").open(encoding="utf-8") as file:
        triage = classify_log(file)
    assert (triage.kind, bool(triage.diagnostics)) == (kind, kind == "build")


def test_a_failed_download_needs_the_network():
    assert is_network_failure(
        "fatal: unable to access 'https://example.com/x.git/': Could not resolve host: example.com"
    )
    assert not is_network_failure(GCC)


@pytest.mark.parametrize(
    ("script", "output", "kind", "messages"),
    [
        ("swift build", "A.swift:3:9: error: cannot find 'x' in scope", "build", ["cannot find 'x' in scope"]),
        ("swift test", "A.swift:3:9: error: cannot find 'x' in scope", "build", ["cannot find 'x' in scope"]),
        ("swift test", "ATests.swift:3: error: XCTAssertEqual failed", "unknown", []),
        (
            "cd core\nsbt compile",
            "[error] Compilation failed\n[error] Total time: 3 s",
            "build",
            ["Compilation failed"],
        ),
        ("./build.sh", "bad input", "build", []),
        ("make", "make: *** [Makefile:9: table.c] Error 1", "build", ["table.c: Error 1"]),
        ("make && ./demo", "Segmentation fault", "unknown", []),
        ("make lint", "make: *** [Makefile:9: lint] Error 1", "unknown", []),
        ("./deploy.sh", "error: no credentials", "unknown", []),
        ("make", "a.c:1:4: error: code should be clang-formatted [-Wclang-format-violations]", "unknown", []),
    ],
)
def test_the_script_decides_for_unrecognized_output(script, output, kind, messages):
    log = (
        f"##[group]Run title\n\x1b[36;1m{script}\x1b[0m\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}{FAILED}"
    )
    result = classify_log("".join(f"{TIMESTAMP}{line}\n" for line in log.splitlines()))
    assert (result.kind, [error.message for error in result.diagnostics]) == (kind, messages)


def create_step(script, output):
    return f"##[group]Run title\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}\n"


@pytest.mark.parametrize(
    ("script", "later_output", "kind"),
    [
        ("swift build | tee log", "no such file", "build"),
        ("swift build | tee log", "2 tests failed", "test"),
        ("cat log", "no such file", "unknown"),
    ],
)
def test_a_build_failure_that_a_pipe_masked_explains_a_later_failure(script, later_output, kind):
    build = create_step(script, "A.swift:3:9: error: cannot find 'x' in scope")
    assert classify_log(build + create_step("zip app.zip app", later_output + FAILED)).kind == kind


def test_a_syntax_error_in_the_workflow_is_no_build_failure():
    output = "/home/runner/work/_temp/1f-2e.sh: line 1: unexpected EOF while looking for matching `\"'"
    assert classify_log(create_step("make", output + FAILED)).kind == "unknown"


def test_the_summary_of_buildkit_repeats_an_error():
    error = "/app/a.c:4:5: error: 'x' undeclared"
    assert len(classify_log(f"#9 11.02 {error}\n------\n11.02 {error}\n").diagnostics) == 1
