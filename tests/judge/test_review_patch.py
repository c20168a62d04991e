from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from compile_fix.judge.review_patch import format_patch
from compile_fix.source.tree import BaseTree, Tree

LINES = st.lists(st.sampled_from(["a = x.sin()", "b = y.sin()", "a = sin(x)", "b = sin(y)", "}", "stub()"]), min_size=1)


def format_lines(old, new):
    before, after = (Tree(BaseTree(Path("/absent"), frozenset())) for _ in range(2))
    before.write_bytes("a.rs", "\n".join(old).encode())
    after.write_bytes("a.rs", "\n".join(new).encode())
    return format_patch(before, after, count_repeats=True).split("\n")


@given(LINES, LINES)
def test_every_new_text_is_shown_and_no_line_is_invented(old, new):
    lines = format_lines(old, new)
    assert {line[1:] for line in lines if line.startswith("-")} <= set(old)
    assert {line[1:] for line in lines if line.startswith("+")} <= set(new)
    assert "+stub()" in lines or "stub()" not in set(new) - set(old)


def test_a_repeated_change_in_a_long_file_is_shown_twice_and_counted():
    old, new = ([text for n in range(150) for text in (form.format(n), "}")] for form in ("x{}.sin()", "sin(x{})"))
    lines = format_lines(old, new)
    assert [line for line in lines if line.startswith("-")] == ["-x0.sin()", "-x1.sin()"]
    assert lines[-1].startswith("[148 more lines")
