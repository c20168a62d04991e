"""Parses the escaped text as Markdown, and searches it for mentions, references and links outside code."""

import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from compile_fix.github import markdown

FRAGMENTS = [
    "`",
    "``",
    "```",
    "\\",
    "\n",
    "\r",
    " ",
    "|",
    "*",
    "_",
    "a",
    "1",
    "@",
    "#",
    "&#64;",
    "@team",
    "Fixes #1",
    "GH-2",
]
FRAGMENTS += ["<b>", "<!--", "![a](b)", "[a]: b", "https://example.com/a/issues/1", "/close", "# ", "- ", "> ", "~~~"]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)
ACTIVE_TEXT_PATTERN = re.compile(r"@\w|#\d|GH-\d|://")
parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(max_examples=400)
@given(texts)
@example("``a`<b>`")
def test_escaped_text_renders_only_as_text_and_code_in_a_table(text):
    tokens = parser.parse(f"| a | b |\n|---|---|\n| x {markdown.escape_text(text)} | end |")
    *_, cell, last = [token for token in tokens if token.type == "inline"]
    assert last.content == "end"
    assert {child.type for child in cell.children} <= {"text", "code_inline"}
    assert not any(ACTIVE_TEXT_PATTERN.search(child.content) for child in cell.children if child.type == "text")


@given(texts)
def test_code_block_preserves_any_content(text):
    block, *rest = parser.parse(markdown.format_code_block(text, "diff") + "\nafter")
    assert block.content.split() == text.split() and rest[1].content == "after"


@given(texts)
def test_sanitized_line_has_no_mention_reference_or_link(text):
    assert not ACTIVE_TEXT_PATTERN.search(line := markdown.sanitize_line(text)) and "\n" not in line


def test_plain_text_is_unchanged():
    text = "`size_t` needs stddef.h, and my_file.c (line 3) lacks it."
    assert markdown.escape_text(text) == text


def test_output_block_disables_slash_commands_but_keeps_paths():
    assert not re.search(
        r"^/approve", block := markdown.format_output_block("/approve\n/src/a.c:1: error"), re.MULTILINE
    )
    assert "\n/src/a.c:1: error" in block
