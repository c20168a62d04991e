"""Replaces the spaces that indent a recipe line with the tab that Make requires."""

import re
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.build_systems.make.targets import ASSIGNMENT, DIRECTIVE, LINE, RULE
from compile_fix.records import BreakCause

NAME = "recipe_indentation"

_INDENT = re.compile(rb" [ \t]*(?=[^\s#])")
_SHELL_ASSIGNMENT = re.compile(rb"\s*\w+=\S* +\S")  # a command with an environment variable


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    tree = context.tree
    for error in context.diagnostics:
        if error.tool == "make" and error.message.startswith("missing separator"):
            templates = list(filter(tree.exists, (f"{error.file}.am", f"{error.file}.in")))
            files = templates or list(filter(tree.exists, [error.file]))
            if edits := tuple(edit for file in files for edit in _indent_with_tabs(file, tree.read_bytes(file))):
                explanation = f"A recipe in `{files[0]}` was indented with spaces, but Make requires a tab."
                yield Fix(edits, BreakCause.BUILD_DESCRIPTION, explanation, (error,), is_proven=True)


def _indent_with_tabs(file: str, data: bytes) -> Iterator[TextEdit]:
    """Edit every such line: Make reports only the first, and parses those that contain a colon as rules."""
    in_rule = False
    for line in LINE.finditer(data):
        text = line[0]
        if text.startswith(b" ") and data.endswith((b"\n\n", b"\n\r\n"), 0, line.start()):
            in_rule = False  # the line of its own rule may be missing
        if not text.strip() or text.lstrip().startswith(b"#") or text.startswith(b"\t") or DIRECTIVE.match(text):
            continue
        is_assignment = ASSIGNMENT.match(text) and not _SHELL_ASSIGNMENT.match(text)
        if in_rule and (indent := _INDENT.match(text)) and not is_assignment:
            yield TextEdit(file, line.start(), line.start() + indent.end(), b"\t")
        else:
            in_rule = not ASSIGNMENT.match(text) and bool(RULE.match(text))
