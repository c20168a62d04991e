"""Finds the relevant lines in a log of any size without iterating over the other lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from compile_fix.analysis.grouping import group_by_key

type Log = str | Iterable[str]  # the whole text, or consecutive chunks of any size

BLOCK_CHARACTERS = 1 << 20
CONTEXT_CHARACTERS = 1 << 16  # how much of the adjacent blocks a parser can read
MAX_LINE_CHARACTERS = 3000

# Log viewers save the escape character as "^[". Two patterns with literal prefixes are much faster than one without.
_COLOR_PATTERNS = {
    "\x1b": re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\]8;;[^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))"),
    "^": re.compile(r"\^\[\[[0-9;]{0,40}[mK]"),
}
# The line prefixes of the Actions runner, BuildKit (whose summary omits the step number) and MSBuild.
_PREFIX_PATTERN = re.compile(
    r"(?:\d{4}-\d\d-\d\dT[\d:.]+Z ?)?(?:##\[(?:error|warning)\])?(?:#\d+ \d+\.\d+ |(?=[\d.]{5} )\d+\.\d+ | *\d+>)?"
)
_QUOTE_TABLE = str.maketrans(dict.fromkeys("\u2018\u2019\u201c\u201d\u201e«»`", "'"))


@dataclass(frozen=True)
class LogLine:
    """The line `window[start:end]`, with access to the adjacent lines."""

    window: str
    start: int
    end: int

    @cached_property
    def text(self) -> str:
        return _clean_line(self.window[self.start : self.end])

    @cached_property
    def normalized_text(self) -> str:
        """`text` without indentation, and with plain quotation marks."""
        return normalize_quotes(self.text).lstrip()

    def read_previous(self, limit: int) -> Iterator[str]:
        """Yield up to `limit` preceding lines, nearest first."""
        start = self.start
        while start > 0 and limit > 0:
            end, limit = start - 1, limit - 1
            start = self.window.rfind("\n", 0, end) + 1
            yield _clean_line(self.window[start:end])

    def read_next(self, limit: int) -> Iterator[str]:
        end = self.end
        while limit > 0 and (next_end := self.window.find("\n", end + 1)) >= 0:
            yield _clean_line(self.window[end + 1 : next_end])
            end, limit = next_end, limit - 1


class DirectoryChange(NamedTuple):
    path: str
    is_entered: bool


def normalize_quotes(text: str) -> str:
    """Replace locale-specific quotation marks with `'`."""
    return text.replace("`", "'") if text.isascii() else text.translate(_QUOTE_TABLE)


def split_blocks(log: Log) -> Iterator[str]:
    """Yield `log` in blocks of whole lines, without color codes, byte order marks and carriage returns."""
    pending: list[str] = []
    size = 0
    for chunk in [log] if isinstance(log, str) else log:
        for start in range(0, len(chunk), BLOCK_CHARACTERS):
            pending.append(chunk[start : start + BLOCK_CHARACTERS])
            size += len(pending[-1])
            if size >= BLOCK_CHARACTERS:
                lines, newline, remainder = "".join(pending).rpartition("\n")
                yield _clean_block(lines if newline else remainder)
                pending, size = [remainder if newline else ""], 0
    if last := "".join(pending):
        yield _clean_block(last.removesuffix("\n"))


def _clean_line(text: str) -> str:
    if len(text) > MAX_LINE_CHARACTERS:  # the end is kept because it contains the warning option
        text = f"{text[: MAX_LINE_CHARACTERS - 200]} ... {text[-190:]}"
    return _PREFIX_PATTERN.sub("", text, count=1).rstrip()


def _clean_block(text: str) -> str:
    text = (text + "\n").replace("\ufeff", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    for first_character, pattern in _COLOR_PATTERNS.items():
        if first_character in text:
            text = pattern.sub("", text)
    return text


def compile_triggers(patterns: Iterable[str]) -> list[re.Pattern[str]]:
    """Merge the `patterns` that start with the same literal character, so that they share one pass over the log."""
    groups = group_by_key(dict.fromkeys(patterns), lambda pattern: pattern.removeprefix("\\")[0])
    return [re.compile("|".join(group)) for group in groups.values()]


def scan_blocks(blocks: Iterable[str], triggers: Sequence[re.Pattern[str]]) -> Iterator[LogLine]:
    """Yield the lines of `blocks` that match one of `triggers`, in order."""
    previous = current = ""
    for following in chain(blocks, [""]):
        spans = sorted({span for trigger in triggers for span in _find_line_spans(current, trigger)})
        window = previous + current + following[:CONTEXT_CHARACTERS] if spans else ""
        for start, end in spans:
            yield LogLine(window, len(previous) + start, len(previous) + end)
        previous, current = (previous + current[-CONTEXT_CHARACTERS:])[-CONTEXT_CHARACTERS:], following


def _find_line_spans(block: str, trigger: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    end = 0
    while match := trigger.search(block, end):
        end = block.index("\n", match.start() + 1)
        yield block.rfind("\n", 0, match.start()) + 1, end
