"""Recovers the edits from the suggestions that rustc renders as source excerpts."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from compile_fix.analysis.identifiers import count_common_prefix
from compile_fix.records import FixIt

_EXCERPT = re.compile(r" *(?P<line>\d+) +(?P<marker>[-+~|])(?: (?P<code>.*)|$)")
_INSERTION_MARKERS = re.compile(r" *\| (?P<markers>[ +]*\+)$")
_INLINE_REPLACEMENT = re.compile(r" *\| (?P<indent> *)(?P<span>\^+) help: .*: `(?P<text>[^`]+)`$")
_OTHER_FILE = re.compile(r" *(?:-->|:::) ")


def split_sections(lines: Sequence[str], heading: re.Pattern[str]) -> list[list[str]]:
    """Split `lines` before each match of `heading`. The first section has no heading."""
    sections: list[list[str]] = [[]]
    for text in lines:
        if heading.match(text):
            sections.append([])
        sections[-1].append(text)
    return sections


def summarize_lines(lines: Sequence[str]) -> str:
    """Return the code that a suggestion adds or changes, on one line."""
    excerpts = [match for match in map(_EXCERPT.match, lines) if match and match["code"]]
    changed = [match for match in excerpts if match["marker"] != "|"] or excerpts
    return " ".join(match["code"].strip() for match in changed if match["marker"] != "-")


def parse_fixits(file: str, body: Sequence[str]) -> tuple[FixIt, ...]:
    """Return the edits of the only suggestion in `body`. Alternatives and placeholders give no edits."""
    primary, *children = split_sections(body, re.compile(r"(?: *= )?(?:note|help): "))
    candidates = [list(_parse_inline_replacement(file, primary))] if any(" help: " in text for text in primary) else []
    for heading, *lines in children:
        if heading.startswith("help: ") and any(map(_EXCERPT.match, lines)):
            is_exact = not any(map(_OTHER_FILE.match, lines)) and all(map(str.isascii, lines))
            candidates += [list(_parse_excerpt(file, each)) if is_exact else [] for each in _split_alternatives(lines)]
    if len(candidates) != 1 or any(re.search(r"/\*|todo!|\.\.\.", fixit.text) for fixit in candidates[0]):
        return ()
    return tuple(candidates[0])


def _split_alternatives(lines: Sequence[str]) -> list[list[str]]:
    """An empty gutter line separates alternatives, and so does a repeated line number below insertion markers."""
    groups = [group for group in split_sections(lines, re.compile(r" *\|$")) if any(map(_EXCERPT.match, group))]
    numbers = [match["line"] for match in map(_EXCERPT.match, lines) if match and match["marker"] == "|"]
    return groups if len(numbers) == len(set(numbers)) else [[], []]


def _parse_inline_replacement(file: str, lines: Sequence[str]) -> Iterator[FixIt]:
    for source, annotation in pairwise(lines):
        excerpt, match = _EXCERPT.match(source), _INLINE_REPLACEMENT.match(annotation)
        # The location's column differs from the caret's if the line has tabs or was shortened.
        if excerpt and match and source.isascii() and lines[0].endswith(f":{len(match['indent']) + 1}"):
            start = len(match["indent"])
            yield _create_fixit(file, int(excerpt["line"]), start, start + len(match["span"]), match["text"])


def _parse_excerpt(file: str, lines: Sequence[str]) -> Iterator[FixIt]:
    rows = [(int(match["line"]), match["marker"], match["code"] or "") for match in map(_EXCERPT.match, lines) if match]
    match rows:
        case [(line, "-", old), (_, "+", new)]:
            start = count_common_prefix(old, new)
            suffix_length = count_common_prefix(old[start:][::-1], new[start:][::-1])
            yield _create_fixit(file, line, start, len(old) - suffix_length, new[start : len(new) - suffix_length])
        case [(line, "|", new)] if markers := _INSERTION_MARKERS.match(lines[-1]):
            inserted_count = 0
            for run in re.finditer(r"\++", markers["markers"]):
                text, start = new[run.start() : run.end()], run.start()
                # The markers omit the space that separates an inserted keyword from the existing code.
                if text.startswith("as "):
                    text, start = f" {text}", start - 1
                elif re.fullmatch(r"[&'\w ]*[\w=]", text) and new.startswith(" ", run.end()):
                    text += " "
                yield _create_fixit(file, line, start - inserted_count, start - inserted_count, text)
                inserted_count += len(text)
        case [(line, _, _), *_] if all(marker == "+" for _, marker, _ in rows):
            yield _create_fixit(file, line, 0, 0, "".join(f"{code}\n" for _, _, code in rows))


def _create_fixit(file: str, line: int, start: int, end: int, text: str) -> FixIt:
    return FixIt(file=file, line=line, column=start + 1, end_line=line, end_column=end + 1, text=text)
