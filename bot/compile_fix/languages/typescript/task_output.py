"""Reads one task's lines from the interleaved output of Turborepo, Nx, Lerna, `pnpm -r` or npm workspaces."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Self

from compile_fix.analysis.log import CONTEXT_CHARACTERS, LogLine
from compile_fix.languages.message_rules import MAX_DETAIL_LINES

MAX_INTERLEAVED_LINES = 200

_PACKAGE = r"(?P<package>[\w@./-]+)"
_PREFIXES = (
    re.compile(r"(?:Error: )?(?P<prefix>(?P<directory>[\w@./-]+) [\w:-]+:) "),  # pnpm
    re.compile(rf"(?:Error: )?(?P<prefix>{_PACKAGE}(?::[\w-]+)*:) "),  # Turborepo, Nx and Lerna
    re.compile(rf"(?:Error: )?(?P<prefix>\[{_PACKAGE}\]:?) "),  # Yarn and concurrently
)
# The line that starts a task's output: a package manager's script banner, or a Turborepo or Nx group.
_TASK_HEADER = re.compile(
    r"> (?P<package>@?[^\s@]+)@\S* \S+(?: (?P<directory>/.+))?$"
    r"|(?:> nx run |##\[group\]|::group::)?(?P<task_package>[\w@./-]+):(?:build|type-?check|check|compile|tsc)[\w:-]*$"
)


@dataclass(frozen=True)
class TaskOutput:
    line: LogLine
    prefix: str = ""
    package: str = ""
    directory: str = ""

    @classmethod
    def list_interpretations(cls, line: LogLine) -> Iterator[Self]:
        """Yield `line` without each possible prefix, and then unchanged, since a message can resemble a prefix."""
        yield from (cls(line, **match.groupdict()) for pattern in _PREFIXES if (match := pattern.match(line.text)))
        yield cls(line)

    @cached_property
    def text(self) -> str:
        return next(self._select_lines([self.line.text]))

    def read_next(self, pattern: str) -> list[str]:
        """Return the task's consecutive next lines that start with a match of `pattern`."""
        lines = islice(self._select_lines(self.line.read_next(MAX_INTERLEAVED_LINES)), MAX_DETAIL_LINES)
        return list(takewhile(re.compile(pattern).match, lines))

    def read_previous(self) -> Iterator[str]:
        return self._select_lines(self.line.read_previous(MAX_INTERLEAVED_LINES))

    def resolve_path(self, path: str) -> str:
        """Tools print paths relative to the package, so prepend its directory if the log names it."""
        return posixpath.join(self._package_directory, path)

    @cached_property
    def _package_directory(self) -> str:
        if self.directory:
            return self.directory
        header = next(filter(None, map(_TASK_HEADER.match, self.read_previous())), None)
        if header and header["directory"]:
            return header["directory"]
        package = re.escape(self.package or (header["package"] or header["task_package"] if header else ""))
        # Turborepo and npm name the directory when they report the failure of the task.
        pattern = rf"{package}[#:]\S+: +ERROR:? .*?command \((.+?)\) |npm error path (.+)\n.*workspace {package}@"
        following = self.line.window[self.line.end : self.line.end + CONTEXT_CHARACTERS]
        match = re.search(pattern, following) if package else None
        return match[1] or match[2] if match else ""

    def _select_lines(self, lines: Iterable[str]) -> Iterator[str]:
        if not self.prefix:
            return iter(lines)
        unannotated = (text if text.startswith(self.prefix) else text.removeprefix("Error: ") for text in lines)
        return (text[len(self.prefix) + 1 :] for text in unannotated if text.startswith(self.prefix))
