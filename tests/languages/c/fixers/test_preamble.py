import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.languages.c.fixers.support import preamble
from compile_fix.languages.c.parsed_file import CParsedFile


def add_include(data, header):
    (edit,) = preamble.add_includes(CParsedFile("a.c", data), {header: ""}, line=99)
    return data[: edit.start] + edit.text + data[edit.end :]


@pytest.mark.parametrize(
    "expected",
    [
        "#include <a.h>\n#include <m.h>\n#include <z.h>\n",
        "#include <z.h>\n#include <a.h>\n#include <m.h>\n",
        '#include "a.h"\n\n#include <m.h>\n#include <z.h>\n\n#include "b.h"\n',
        '#include "config.h"\n#include <m.h>\n',
        '#include <m.h>\n#include "b.h"\n',
        "#include <c.h>\n#include <m.h>\n#ifdef X\n#include <d.h>\n#endif\n",
        "#include <c.h>\n#include <m.h>\nint t[] = {\n#include <d.h>\n};\n",
        "#include <c.h>\n#include <m.h>\n\n#include <vector>\n",
        "/* Licence */\n#ifndef A_H\n#define A_H\n\n#include <m.h>\n\nint x;\n#endif\n",
        "#define _GNU_SOURCE\n\n#include <m.h>\n\nint x;\n",
        "#ifdef HAVE_CONFIG_H\n#include <config.h>\n#endif\n\n#include <m.h>\n\nint x;\n",
        "/* Licence */\n\n#include <m.h>\n\n/* About x. */\nint x;\n",
    ],
)
def test_include_position(expected):
    before = expected.replace("\n\n#include <m.h>\n\n", "\n\n").replace("#include <m.h>\n", "")
    assert add_include(before.encode(), "<m.h>").decode() == expected


@pytest.mark.parametrize(
    "expected",
    [
        '#include "config.h"\n#ifdef X\n#include <x/a.h>\n#include <x/m.h>\nint x;\n',
        "#include <c.h>\n#include <x/m.h>\n#ifdef X\n#include <x/a.h>\n#endif\nint x;\n",
    ],
)
def test_optional_library_header_is_inside_the_conditional(expected):
    assert add_include(expected.replace("#include <x/m.h>\n", "").encode(), "<x/m.h>").decode() == expected


LINES = [b"#include <a.h>", b'#include "z.h"', b"/* caf\xe9 */", b"", b"int x;", b"#define A 1", b"#pragma once"]


@given(st.lists(st.sampled_from(LINES), min_size=2), st.sampled_from([b"\n", b"\r\n"]), st.booleans())
def test_bytes_and_line_endings_are_preserved(lines, newline, has_bom):
    bom = b"\xef\xbb\xbf" * has_bom
    result = add_include(bom + newline.join(lines), "<m.h>")
    assert result.startswith(bom)
    assert "m.h" in [include.name for include in CParsedFile("a.c", result).includes]
    kept = [line for line in result.removeprefix(bom).split(newline) if line not in (b"", b"#include <m.h>")]
    assert kept == [line for line in lines if line]
