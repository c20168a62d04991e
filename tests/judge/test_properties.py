"""Properties of the guards and the review prompt that hold for any patch, checked without rebuilding."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.analysis.guard_context import GuardContext
from compile_fix.judge import guards
from compile_fix.judge.review_patch import format_patch
from compile_fix.registry import FILE_TYPES
from tests.support import scenarios

SCENARIO = next(
    item for item in scenarios.load_scenarios("c.txt") if item.title == "feature removed with one call left"
)
FILES = ("main.c", "log.h", "Makefile", "new.cc")
FRAGMENTS = [
    *("#if 0", "#ifdef X", "#else", "#endif", "#define", "#define trace(n)", "#error", "<<<<<<< HEAD", "=======", "/*"),
    *("{", "}", "(", ")", ";", "return 0;", "(void)", "(int *)"),
    *("case 1:", "assert(", "int trace", "if (0)", "save(3);"),
    *("-std=", "-D", "-w", "if(A)", "\\", '"', "\xe9", "\r", "\0"),
]
EDITS = st.tuples(st.sampled_from(FILES), st.integers(0, 8), st.integers(0, 3), st.lists(st.sampled_from(FRAGMENTS)))


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    with scenarios.open_broken_project(SCENARIO, tmp_path_factory.mktemp("repo")) as project:
        yield project


def check_tree(broken, tree):
    context = GuardContext(FILE_TYPES, broken.task, broken.workspace.tree, tree, broken.baseline)
    return context, guards.run_guards(context)


@given(st.lists(EDITS, min_size=1, max_size=3), st.sampled_from([" ", "\n"]))
def test_any_text_gets_findings_that_name_a_file_of_the_patch(broken, edits, separator):
    tree = broken.workspace.tree.copy()
    for path, first, count, fragments in edits:
        lines = tree.read_bytes(path).split(b"\n") if tree.exists(path) else []
        lines[first : first + count] = [separator.join(fragments).encode("latin-1")]
        tree.write_bytes(path, b"\n".join(lines))
    context, findings = check_tree(broken, tree)
    assert {finding.file for finding in findings} <= set(tree.changed_paths)
    patch_section = format_patch(context.before, context.after, count_repeats=False)
    assert all(f"== {path}" in patch_section for path in tree.changed_paths)


@given(st.sampled_from([b"\n", b"\r\n"]), st.sampled_from([b"", b"  ", b" // caf\xe9 -w", b" /* save(2); */"]))
def test_layout_and_comments_change_no_finding(broken, line_end, trailer):
    tree = broken.workspace.tree.copy()
    source = tree.read_bytes("main.c").replace(b"trace(1);", b"").replace(b"save(2);", b"")
    tree.write_bytes("main.c", source)
    expected = check_tree(broken, tree)[1]
    tree.write_bytes("main.c", source.replace(b"\n", trailer + line_end))
    assert check_tree(broken, tree)[1] == expected != ()
