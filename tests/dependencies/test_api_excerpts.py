"""The libraries are invented, so every expected line can come only from their own text."""

import pytest

from compile_fix.dependencies.api_excerpts import ApiQuery, format_api_excerpts
from compile_fix.source.tree import BaseTree, Tree
from tests.support import write_files

FILLER = "".join(f"pub fn unrelated{number}() {{}}\n" for number in range(40))


@pytest.fixture
def select_excerpts(tmp_path):
    def create_tree(root, files):
        files = {f"{root}/quill/{path}": text for path, text in files.items()}
        return Tree(BaseTree(write_files(tmp_path / root, files), frozenset(files))) if files else None

    def select_excerpts(new, old=None, *, names=(), missing=(), context="", max_characters=5000):
        query = ApiQuery(names, missing, context, is_exploratory=True)
        trees = create_tree("@deps", new), create_tree("@old", old or {})
        return format_api_excerpts(*trees, query, ["1.0.0"], max_characters)

    return select_excerpts


def test_a_replacement_that_the_changelog_quotes_is_shown_with_its_trait_and_parameter_type(select_excerpts):
    source = "pub enum Nib { Fine, Broad }\npub trait Scribe {\n    /// Writes.\n    fn etch(&self, tip: Point);\n}\n"
    files = {
        "lib.rs": f"{FILLER}{source}pub struct Point(pub u8);\n",
        "CHANGELOG.md": "- `write_text` is now `Scribe::etch`.\n",
    }
    text = select_excerpts(files, missing=["write_text"])
    assert all(line in text for line in ("pub trait Scribe", "/// Writes.", "fn etch(", "pub struct Point"))
    assert "unrelated" not in text and "Nib" not in text


def test_a_replacement_with_an_unrelated_name_is_found_by_comparing_versions(select_excerpts):
    old, new = ({"lib.rs": f"{FILLER}pub fn {name}() {{}}\n"} for name in ("write_text", "etch"))
    text = select_excerpts(new, old, missing=["write_text"])
    assert text == "== @deps/quill/lib.rs\n41|pub fn etch() {}\n== @old/quill/lib.rs\n41|pub fn write_text() {}"


def test_the_context_selects_among_declarations_of_one_name(select_excerpts):
    files = {f"{name}.rs": f"{FILLER}pub fn open(mode: {name.title()}) {{}}\n" for name in ("ink", "paper")}
    text = select_excerpts(files, names=["open"], context="use quill::paper")
    assert "mode: Paper" in text and "mode: Ink" not in text


def test_a_declaration_inside_a_macro_is_shown(select_excerpts):
    header = "#define API \\\n  int \\\n  quill2_etch(const char *, int); \\\n\n#define quill2_etch quill2_etch_8\n"
    assert "quill2_etch(const char *, int)" in select_excerpts({"quill2.h": header}, missing=["quill_etch"])


def test_a_long_changelog_is_reduced_to_the_new_entries_about_names_in_use(select_excerpts):
    entries = "".join(f"- `other{number}` is faster.\n" for number in range(30))
    changelog = f"## 2.0.0\n{entries}- `dry` takes milliseconds.\n## 1.0.0\n- `dry` was added.\n"
    text = select_excerpts({"CHANGELOG.md": changelog}, context="quill::dry(3)")
    assert text == "== @deps/quill/CHANGELOG.md\n32|- `dry` takes milliseconds."


def test_the_character_limit_drops_the_last_names(select_excerpts):
    text = select_excerpts({"lib.rs": FILLER}, names=[f"unrelated{number}" for number in range(30)], max_characters=100)
    assert "unrelated0(" in text and "unrelated9(" not in text
