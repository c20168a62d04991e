from hypothesis import given
from hypothesis import strategies as st

from compile_fix.analysis.tokens import get_line_starts
from compile_fix.languages.c import syntax

FRAGMENTS = ["/*", "*/", "//", '"', "'", "\\", "\n", "\r\n", "a", "1", " ", "#if", "#endif", "\xe9", "(", ")"]
fragments = st.lists(st.sampled_from(FRAGMENTS)).map(lambda parts: "".join(parts).encode("latin-1"))


def test_tokens_skip_comments_and_keep_strings_whole():
    data = b'a->b /* c */ "d // e" // f\r\nR"x(")x" 1\'000 \'"\''
    assert [(token.text, token.line) for token in syntax.tokenize_source(data)] == [
        *[("a", 1), ("->", 1), ("b", 1), ('"d // e"', 1)],
        *[('R"x(")x"', 2), ("1'000", 2), ("'\"'", 2)],
    ]


@given(fragments)
def test_tokens_are_slices_of_the_data(data):
    for token in syntax.tokenize_source(data, comments=True):
        assert data[token.start : token.end] == token.text.encode("latin-1")
        assert token.line == data.count(b"\n", 0, token.start) + 1


@given(fragments)
def test_blanking_comments_preserves_offsets(data):
    blank = syntax.blank_comments(data)
    assert (len(blank), get_line_starts(blank)) == (len(data), get_line_starts(data))


def test_includes_have_a_depth_and_ignore_comments():
    data = (
        b'\xef\xbb\xbf#include <a.h>\r\n/*\r\n#include <b.h>\r\n*/\r\n#ifdef X\r\n#  include "c d.h" // c\r\n#endif\r\n'
    )
    includes = syntax.parse_includes(syntax.parse_directives(data))
    assert [(item.name, item.system, item.line, item.depth) for item in includes] == [
        ("a.h", True, 1, 0),
        ("c d.h", False, 6, 1),
    ]


def test_a_header_is_cpp_by_its_content():
    assert syntax.is_cpp("a.h", b"namespace a {}")
    assert not syntax.is_cpp("a.h", b"/* a::b */ int class;")
