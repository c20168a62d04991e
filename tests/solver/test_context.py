from compile_fix.solver import context
from tests.support.scenarios import open_broken_library


def format_context(directory, files):
    with open_broken_library(directory, files) as broken:
        return context.format_code(broken.workspace.tree, broken.baseline)


def test_a_struct_that_lacks_a_member_is_shown_to_its_end(tmp_path):
    members = "".join(f"    int member{number};\n" for number in range(40))
    files = {
        "host.h": f"struct host {{\n{members}}};\n",
        "ahead.h": "struct host;\n",
        "a.c": '#include "host.h"\nint f(struct host *p) { return p->table; }\n',
    }
    text = format_context(tmp_path, files)
    assert "member39" in text
    assert "ahead.h" not in text


def test_the_condition_around_an_error_is_shown_with_its_other_uses(tmp_path):
    gap = "\n" * 50
    files = {
        "old.c": f"#ifndef NEW_API{gap}int f(void) {{ return lost; }}\n#endif\n",
        "new.c": "#ifdef NEW_API\n#endif\n",
    }
    text = format_context(tmp_path, files)
    assert "#ifndef NEW_API" in text
    assert "#ifdef NEW_API" in text


def test_context_that_was_shown_before_is_omitted(tmp_path):
    with open_broken_library(tmp_path, {"a.c": "int first;\n\n\nint f(void) { return lost; }\n"}) as broken:
        first_text = context.format_code(broken.workspace.tree, broken.baseline)
        second_text = context.format_code(broken.workspace.tree, broken.baseline, shown_text=first_text)
    assert "int first" in first_text
    assert "int first" not in second_text
    assert "return lost" in second_text
