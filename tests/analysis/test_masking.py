from hypothesis import given, settings
from hypothesis import strategies as st

from compile_fix.analysis.masking import CONTEXT_LINES, MAX_UNMASKED_BYTES, Focus, mask_distant_lines
from compile_fix.registry import FILE_TYPES

FUNCTION_FORMATS = [b"int f%d(void) { return 1; }\n", b"/*\n * A.\n */\nint f%d(void)\r\n{\r\n\treturn 1;\r\n}\r\n"]


def create_functions(function_format, count, start=0):
    return b"".join(function_format % number for number in range(start, start + count))


@settings(max_examples=20)
@given(st.sampled_from(FUNCTION_FORMATS), st.integers(0, 999), st.integers(1, 1000))
def test_offsets_brackets_and_the_difference_are_preserved(function_format, changed_index, focus_line):
    old = b"namespace n {\n%s}\n" % create_functions(function_format, 1000)
    new = old.replace(b"f%d(" % changed_index, b"renamed(")
    masked_old, masked_new = mask_distant_lines(old, new, Focus(lines=frozenset([focus_line])))
    assert masked_old.replace(b"f%d(" % changed_index, b"renamed(") == masked_new != masked_old
    assert list(map(len, masked_old.split(b"\n"))) == list(map(len, old.split(b"\n")))
    assert masked_old.split(b"\n")[focus_line - 1] == old.split(b"\n")[focus_line - 1]
    assert (masked_old.count(b"{"), masked_old.count(b"/*")) == (masked_old.count(b"}"), masked_old.count(b"*/"))
    assert masked_old.count(b"return") <= 6 * CONTEXT_LINES + 2


def test_a_large_file_is_parsed_around_its_focus_and_conditions():
    count = MAX_UNMASKED_BYTES // 40
    first, second = (create_functions(FUNCTION_FORMATS[0], count, start) for start in (0, count))
    file = FILE_TYPES.parse_source("a.c", b"%s#if A\n%s#endif\n" % (first, second), Focus(frozenset(["f9000"])))
    assert file.is_conditional(file.list_symbols("f9000")[0].line)
    assert len(file.symbols) < 5 * CONTEXT_LINES
    assert file.contains_word("f3000")


def test_a_very_long_line_is_masked_next_to_a_difference():
    old = b"int table[] = {%s};\nint a;\n" % (b"1, " * MAX_UNMASKED_BYTES)
    old_file, new_file = FILE_TYPES.parse_versions("a.c", old, old.replace(b"int a", b"int b"))
    assert [token.text for token in (*old_file.tokens, *new_file.tokens)] == ["int", "a", ";", "int", "b", ";"]
