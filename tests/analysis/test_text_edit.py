from hypothesis import given
from hypothesis import strategies as st

from compile_fix.analysis.text_edit import apply_edits, create_line_edit

TEXTS = st.lists(st.sampled_from([b"a", b"b", b"\n", b"\r\n"]), max_size=12).map(b"".join)


@given(TEXTS, TEXTS)
def test_line_edit_changes_old_to_new(old, new):
    assert apply_edits(old, [create_line_edit("file", old, new)]) == new


def test_line_edit_of_an_insertion_replaces_nothing():
    edit = create_line_edit("file", b"import a\nimport c\n", b"import a\nimport b\nimport c\n")
    assert (edit.start, edit.end, edit.text) == (9, 9, b"import b\n")
