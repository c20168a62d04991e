import difflib

from hypothesis import given
from hypothesis import strategies as st

from compile_fix.github.suggestions import create_suggestions

files = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d\n"]), min_size=1, max_size=10)


def create_diff(old, new, context):
    return "".join(difflib.unified_diff(old, new, "a/f.c", "b/f.c", n=context)).encode("latin-1")


def apply_suggestions(lines, comments):
    lines = list(lines)
    for comment in sorted(comments, key=lambda comment: -comment["line"]):
        text = comment["body"].splitlines(keepends=True)[1:-1]
        lines[comment.get("start_line", comment["line"]) - 1 : comment["line"]] = text
    return lines


@given(files, files, files)
def test_accepting_all_suggestions_gives_the_fixed_file(base, head, fixed):
    if comments := create_suggestions(create_diff(head, fixed, 0), create_diff(base, head, 3)):
        assert apply_suggestions(head, comments) == fixed


def test_insertions_replacements_and_deletions_are_suggested():
    head, fixed = [f"{n}\n" for n in range(7)], ["top\n", "0\n", "1\n", "x\n", "4\n", "6\n", "end\n"]
    comments = create_suggestions(create_diff(head, fixed, 0), create_diff([], head, 3))
    assert len(comments) == 4 and apply_suggestions(head, comments) == fixed


def test_crlf_and_non_utf8_lines_are_not_suggested():
    for line in ("b\r\n", "caf\xe9\n"):
        assert not create_suggestions(create_diff(["a\n"], [line], 0), create_diff([], ["a\n"], 3))
