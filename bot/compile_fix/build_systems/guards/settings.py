"""Matches patterns against the changes to a configuration file."""

import re
from collections import Counter
from collections.abc import Iterator

from compile_fix.analysis.parsed_file import ParsedFile

_COMMENT_PATTERN = re.compile(r"(?m)^[ \t]*(?:#|//).*|<!--(?s:.*?)-->")


def read_settings(file: ParsedFile) -> str:
    """Return the text of `file` without comment lines and quotation marks. Line numbers are preserved."""
    text = _COMMENT_PATTERN.sub(lambda match: "\n" * match[0].count("\n"), file.raw.decode("latin-1"))
    return re.sub(r"""["'\r]""", "", text)


def find_extra_matches(pattern: str, file: ParsedFile, other: ParsedFile) -> Iterator[tuple[int, str]]:
    """Yield the line and text of each match of `pattern` in `file` that has no equal in `other`, ignoring case."""
    compiled, text = re.compile(pattern, re.IGNORECASE | re.MULTILINE), read_settings(file)
    other_counts = Counter("".join(match[0].split()) for match in compiled.finditer(read_settings(other)))
    for match in compiled.finditer(text):
        other_counts[key := "".join(match[0].split())] -= 1
        if other_counts[key] < 0:
            yield text.count("\n", 0, match.start()) + 1, " ".join(match[0].split())
