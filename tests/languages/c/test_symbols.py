import pytest

from compile_fix.analysis.symbol_index import SymbolIndex
from compile_fix.languages.c.parsed_file import CParsedFile
from compile_fix.registry import FILE_TYPES
from compile_fix.snapshot.snapshot import Snapshot
from tests.support import create_repository


def summarize_symbols(file, text):
    return {(s.name, s.kind, s.is_definition, s.scope) for s in CParsedFile(file, text.encode()).symbols}


def test_c_declarations():
    text = """#define MAX 1
    extern int count; int (*hook)(int); struct later;
    typedef struct { int x, *y; } point;
    enum color { RED };
    char *name(void);
    static int f(int parameter) { int local; return 0; }"""
    assert summarize_symbols("a.c", text) == {
        ("MAX", "macro", True, ""),
        ("count", "variable", False, ""),
        ("hook", "variable", True, ""),
        ("later", "type", False, ""),
        ("point", "type", True, ""),
        ("x", "field", True, "point"),
        ("y", "field", True, "point"),
        ("color", "type", True, ""),
        ("RED", "enumerator", True, ""),
        ("name", "function", False, ""),
        ("f", "function", True, ""),
    }


def test_cpp_scopes():
    text = "namespace a { class B { int get() const; }; enum class E { X }; int B::get() const { return 1; } }"
    assert summarize_symbols("a.cpp", text) >= {
        ("a", "namespace", True, ""),
        ("get", "function", False, "a::B"),
        ("get", "function", True, "a::B"),
        ("X", "enumerator", True, "a::E"),
    }


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("a.c", "old(a, b)\nint a;\nchar *b;\n{\n return a;\n}\n", ("old", "function", True, "")),
        ("a.c", "char *\nold(a)\nregister FILE *a;\n{\n return 0;\n}\n", ("old", "function", True, "")),
        ("a.h", "ZEXTERN int ZEXPORT deflate OF((z_streamp s, int flush));\n", ("deflate", "function", False, "")),
        ("a.h", "API(int) open_it(const char *name) NOEXCEPT;\n", ("open_it", "function", False, "")),
        ("a.hpp", "class LIB_API Widget : public Base {\n public:\n int x;\n};\n", ("Widget", "type", True, "")),
        ("a.hpp", "class LIB_API Widget {\n public:\n int size();\n};\n", ("size", "function", False, "Widget")),
    ],
)
def test_old_and_macro_heavy_code(file, text, expected):
    assert expected in summarize_symbols(file, text)


def test_definitions_come_first_and_callers_are_not_parsed(tmp_path):
    files = {
        "a.h": "int area(int side);\n",
        "z.c": "int\narea(int side)\n{ return side; }\n",
        "user.c": "void f(void) {\n  area(1);\n  int n = area(2);\n}\n",
    }
    with Snapshot.from_directory(create_repository(tmp_path, files)) as snapshot:
        symbols = SymbolIndex(snapshot.create_tree(), FILE_TYPES).find_symbols("area")
    assert [(symbol.file, symbol.line) for symbol in symbols] == [("z.c", 1), ("a.h", 1)]
    assert not CParsedFile("user.c", files["user.c"].encode()).may_declare("area")


def test_scopes_across_files(tmp_path):
    files = {"a.hpp": "struct A { int get(); };\nstruct B : public A {};\n", "c.cpp": "class C : B { int get(); };\n"}
    with Snapshot.from_directory(create_repository(tmp_path, files)) as snapshot:
        symbols = SymbolIndex(snapshot.create_tree(), FILE_TYPES)
        assert [symbol.file for symbol in symbols.find_symbols("C::get")] == ["c.cpp"]
