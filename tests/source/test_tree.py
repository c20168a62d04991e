import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compile_fix.errors import InvalidInputError
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.source import patches
from tests.support import write_files

NAMES = ["a.c", "dir/b c.h", "данные.c", 'say "hi".c', ".gitattributes"]
contents = st.lists(st.sampled_from([b"x", b"\n", b"\r\n", b"\xe9", b"\f", b"* text\n"])).map(b"".join)


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    with Snapshot.from_directory(
        write_files(tmp_path_factory.mktemp("tree"), dict.fromkeys(NAMES[:3], b"one\r\ntwo\xe9\n"))
    ) as result:
        yield result


@settings(max_examples=25)
@given(edits=st.dictionaries(st.sampled_from(NAMES), st.none() | contents, min_size=1))
def test_patch_reproduces_the_edits_byte_for_byte(snapshot, edits):
    tree, patched_tree = snapshot.create_tree(), snapshot.create_tree()
    for path, data in edits.items():
        tree.delete_file(path) if data is None else tree.write_bytes(path, data)
    patched_tree.apply_patch(tree.create_patch())
    assert patched_tree.edits == tree.edits
    assert len(patches.parse_patch(tree.create_patch())) <= len(tree.edits)


def test_search_includes_edits(snapshot):
    tree = snapshot.create_tree()
    tree.write_bytes("a.c", b"\nthree one\n")
    tree.delete_file("данные.c")
    assert tree.search_lines("one", word=True) == [("a.c", 2, "three one"), ("dir/b c.h", 1, "one")]
    with pytest.raises(InvalidInputError, match="search cannot be run"):
        tree.search_lines("(")


def create_new_file_patch(path, lines=1, mode="100644"):
    head = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{head}@@ -0,0 +1,{lines} @@\n".encode() + b"+x\n" * lines


@pytest.mark.parametrize(
    ("patch", "expected_message"),
    [
        (create_new_file_patch("../x"), "outside the repository"),
        (create_new_file_patch(".github/workflows/ci.yml"), "may not be changed"),
        (create_new_file_patch("sub/.GIT/hooks/x"), "may not be changed"),
        (b"diff --git a/.github/x b/x\nsimilarity index 100%\nrename from .github/x\nrename to x\n", "may not be"),
        (create_new_file_patch("x", mode="120000"), "symbolic link"),
        (create_new_file_patch("x", lines=2001), "limit is 2,000 lines"),
        (b"".join(create_new_file_patch(number) for number in range(51)), "limit is 50 files"),
        (b"hello\n", "not a diff"),
    ],
    ids=range(8),
)
def test_invalid_patches_are_rejected(patch, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        patches.validate_patch(patch)
