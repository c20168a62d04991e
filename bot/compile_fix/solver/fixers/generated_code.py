"""Regenerates a committed file whose header names its input and the command that generates it."""

import base64
import posixpath
import re
import shlex
from collections.abc import Iterator

from compile_fix.analysis.fix_context import Fix, FixContext
from compile_fix.analysis.text_edit import TextEdit
from compile_fix.records import BreakCause
from compile_fix.registry import BUILD_SYSTEMS

NAME = "generated_code"
HEADER_LINES = 10
TIMEOUT_SECONDS = 300
_PROGRAMS = "|".join(program for system in BUILD_SYSTEMS for program in system.programs)
_COMMAND = re.compile(rf"""[`'"]((?:{_PROGRAMS})(?: [\w./:=-]+)+)[`'"]""")
# The command runs in a copy, so that nothing but the one file can reach the patch or a later build.
_SCRIPT = """copy=$(mktemp -d) && trap 'rm -rf "$copy"' EXIT && cp -a . "$copy" && cd "$copy" &&
{command} >/dev/null 2>&1 && base64 < {path}"""


def propose_fixes(context: FixContext) -> Iterator[Fix]:
    if not (change := context.breaking_change).file_diffs:
        return
    matches = context.tree.search_lines("DO NOT EDIT|[Dd]o not (edit|modify)", globs=context.file_types.code_globs)
    for path in dict.fromkeys(match.file for match in matches if match.line <= HEADER_LINES):
        header = " ".join(context.tree.read_text(path).split("\n", HEADER_LINES)[:HEADER_LINES])
        if not (command := _COMMAND.search(header)) or path in change.file_diffs or path in context.tree.edits:
            continue
        header_words = {posixpath.basename(word).rstrip(".") for word in re.findall(r"[\w./-]+", header)}
        if not (source := next((each for each in change.file_diffs if posixpath.basename(each) in header_words), None)):
            continue
        script = _SCRIPT.format(command=command[1], path=shlex.quote(path))
        result, old = context.workspace.run_script(script, timeout=TIMEOUT_SECONDS), context.tree.read_bytes(path)
        if result.ok and (new := base64.b64decode(result.output)) not in (old, b""):
            explanation = f"`{source}` changed, but `{path}` was not regenerated with `{command[1]}`."
            edits, errors = (TextEdit(path, 0, len(old), new),), tuple(context.diagnostics)
            yield Fix(edits, BreakCause.BUILD_DESCRIPTION, explanation, errors, is_proven=True, is_generated=True)
