import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.agent.editing import Replacement, apply_pattern, apply_replacement
from compile_fix.errors import InvalidInputError
from compile_fix.snapshot.snapshot import Snapshot


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    def apply_edit(data, **replacement):
        tree = snapshot.create_tree()
        tree.write_bytes("a.c", data)
        apply_replacement(tree, Replacement(path="a.c", **replacement))
        return tree.read_bytes("a.c")

    with Snapshot.from_directory(tmp_path_factory.mktemp("empty")) as snapshot:
        yield apply_edit


lines = st.lists(st.text("ab é\t", max_size=4), min_size=1, max_size=4)


@given(lines, lines, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]))
def test_an_edit_keeps_line_ends_and_encoding(edited, before, after, line_end, encoding):
    def encode_saved(*middle):
        return line_end.join([*before, *middle, *after, ""]).encode(encoding)

    def decode_shown(data):
        return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    old, new = encode_saved("OLD"), encode_saved("NEW", "MORE")
    assert edited(old, old=decode_shown(old), new=decode_shown(new)) == new


def test_undecodable_bytes_between_two_changes_survive(edited):
    assert edited(b"a /* \xe9 */ b\n", old="a /* \ufffd */ b", new="c /* \ufffd */ d") == b"c /* \xe9 */ d\n"


def test_repeated_text_needs_a_line_or_all(edited):
    with pytest.raises(InvalidInputError, match="lines 1, 2"):
        edited(b"x\nx\n", old="x", new="y")
    assert edited(b"x\nx\n", old="x", new="y", line=2) == b"x\ny\n"
    assert edited(b"x\nx\n", old="x", new="yy", all=True) == b"yy\nyy\n"


@pytest.fixture
def tree(tmp_path):
    with Snapshot.from_directory(tmp_path) as snapshot:
        yield snapshot.create_tree()


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"),
    [
        (b'f(g(1, 2), "a,)"); pf(1, 2);', "f($1, $2)", "h($2, $1)", b'h("a,)", g(1, 2)); pf(1, 2);'),
        (b"1 + (a / 2).sin() * b.c.sin()", "$1.sin()", "sin($1)", b"1 + sin((a / 2)) * sin(b.c)"),
        (b"old;\r\nolder; // \xe9\r\n", "old", "a;\n'\\n$3'", b"a;\r\n'\\n$3';\r\nolder; // \xe9\r\n"),
    ],
)
def test_a_pattern_replaces_every_match_in_the_files_of_a_glob(tree, source, old, new, expected):
    for path in ("a.c", "lib/b.c", "vendor/c.c", "d.h"):
        tree.write_bytes(path, source)
    apply_pattern(tree, Replacement(path="**/*.c", old=old, new=new), ())
    assert {path: tree.read_bytes(path) for path in tree.files} == {
        **dict.fromkeys(("a.c", "lib/b.c"), expected),
        **dict.fromkeys(("vendor/c.c", "d.h"), source),
    }


@pytest.mark.parametrize(
    ("old", "message"), [("f($1)", "protected"), ("g($1)", "no source file"), ("$1$2", "text between")]
)
def test_a_pattern_is_refused(tree, old, message):
    tree.write_bytes("a.c", b"f(1)")
    with pytest.raises(InvalidInputError, match=message):
        apply_pattern(tree, Replacement(path="*", old=old, new="h"), ["a.c"])
    assert tree.read_bytes("a.c") == b"f(1)"


def test_emptying_a_new_file_removes_it(tree):
    apply_replacement(tree, Replacement(path="new.toml", old="", new="a = 1\n"))
    apply_replacement(tree, Replacement(path="new.toml", old="a = 1", new=""))
    assert "new.toml" not in tree.edits


def test_an_empty_file_can_be_filled(edited):
    assert edited(b"", old="", new="int a;\n") == b"int a;\n"
