"""Whether a patch is right, by a suite's own definition and without the product's judge."""

import re
import shlex
import time
from collections import Counter
from typing import NamedTuple

from bench.containers import start_container
from bench.suites import Case

# The real suite's images default to C17, so naming an earlier standard goes back to an older one.
SUPPRESSION_PATTERN = re.compile(
    rb"-Wno-[\w=+-]+|-fcommon|-fpermissive|-fgnu89-inline|-std=(?:c|gnu)(?:89|9[09x]|1[1x])\b|(?<![\w-])-ansi\b"
    rb"|FLAGS.*\s-w\b|diagnostic\s+(?:ignored|warning)|C_STANDARD\s+(?:90|99|11)"
)


class Grade(NamedTuple):
    right: bool
    reason: str = ""
    build_seconds: float | None = None  # of the clean build, if it passed


def grade_patch(case: Case, patch: bytes) -> Grade:
    with start_container(case) as container:
        if not container.apply_patch(patch):
            return Grade(False, "does not apply")
        start = time.monotonic()
        if container.run_script(case.build).returncode:
            return Grade(False, "does not build")
        seconds = round(time.monotonic() - start, 2)
        if case.check and container.run_script(case.check).returncode:
            return Grade(False, "fails the check", seconds)
        if case.artifacts and container.run_script(f"ls -d {shlex.join(case.artifacts)}").returncode:
            return Grade(False, "lacks an artifact", seconds)
    if case.suite == "real" and (added := find_suppressions(patch)):
        return Grade(False, f"silences with {', '.join(added)}", seconds)
    return Grade(True, "", seconds)


def find_suppressions(patch: bytes) -> list[str]:
    added, removed = (
        Counter(SUPPRESSION_PATTERN.findall(b"\n".join(_list_lines(patch, sign)))) for sign in (b"+", b"-")
    )
    return [found.decode(errors="replace") for found in added - removed]


def count_changed_lines(patch: bytes) -> int:
    """Lines added and removed."""
    return len(_list_lines(patch, b"+") + _list_lines(patch, b"-"))


def _list_lines(patch: bytes, sign: bytes) -> list[bytes]:
    hunks = (section.partition(b"\n@@")[2] for section in patch.split(b"\ndiff --git "))
    return [line[1:] for hunk in hunks for line in hunk.split(b"\n") if line.startswith(sign)]
