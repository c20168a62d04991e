"""Formats text for the terminal."""

import os
import re
import time
from typing import TextIO

_START_TIME = time.monotonic()
_CONTROL_CHARACTERS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "?")
_DIFF_COLORS = {"diff ": 1, "--- ": 1, "+++ ": 1, "@@": 36, "+": 32, "-": 31}  # SGR codes, by line prefix


def get_elapsed_seconds() -> float:
    return round(time.monotonic() - _START_TIME, 2)


def sanitize_text(text: str) -> str:
    """Replace control characters, so that source and logs cannot control the terminal."""
    return text.replace("\r\n", "\n").translate(_CONTROL_CHARACTERS).encode(errors="replace").decode()


def print_text(text: str, stream: TextIO) -> None:
    """On a terminal, a diff at the end of `text` is colored."""
    text = sanitize_text(text)
    if stream.isatty() and not os.environ.get("NO_COLOR") and (diff := re.search(r"(?m)^diff --git ", text)):
        text = text[: diff.start()] + "\n".join(map(_color_diff_line, text[diff.start() :].split("\n")))
    print(text, file=stream)


def _color_diff_line(line: str) -> str:
    code = next((code for prefix, code in _DIFF_COLORS.items() if line.startswith(prefix)), None)
    return f"\x1b[{code}m{line}\x1b[0m" if code else line
