"""Formats a diff for a prompt, with short headers."""

import re
from collections.abc import Collection, Iterator

from compile_fix.agent.tool import truncate_middle
from compile_fix.registry import FILE_TYPES


def truncate_diff(diff: bytes, keywords: Collection[str], max_characters: int) -> str:
    """Return about `max_characters` of `diff` at most, preferring the hunks that contain the most `keywords`."""
    hunks = [(title, truncate_middle(body, max_characters // 2)) for title, body in _split_hunks(diff)]
    selected = set()

    def get_priority(index: int) -> tuple[bool, int]:
        """A pure move has no lines and is cheap to show, so it comes first."""
        return bool(hunks[index][1].strip()), -sum(word in "".join(hunks[index]) for word in keywords)

    for index in sorted(range(len(hunks)), key=get_priority):
        if (size := sum(map(len, hunks[index]))) <= max_characters:
            selected.add(index)
            max_characters -= size
    text, last_title = "", ""
    for title, body in (hunks[index] for index in sorted(selected)):
        text += body if title == last_title else f"== {title}\n{body}"
        last_title = title
    return (text + (f"[{len(hunks) - len(selected)} more hunks]" if len(selected) < len(hunks) else "")).strip()


def _split_hunks(diff: bytes) -> Iterator[tuple[str, str]]:
    for part in re.split(r"(?m)^diff --git ", diff.decode(errors="replace").replace("\r\n", "\n"))[1:]:
        head, *bodies = re.split(r"(?m)^(?=@@ )", part)
        path = head.partition("\n")[0].rpartition(" b/")[2]
        if FILE_TYPES.is_lockfile(path):
            bodies = []  # prompts list the version changes instead
        events = re.findall(r"(?m)^(?:new|deleted) file|^rename from.*", head)
        yield from ((" ".join([path, *events]), body) for body in bodies or ["\n"])
