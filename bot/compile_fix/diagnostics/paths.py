"""Converts the paths in a log to paths relative to the source root."""

import posixpath
import re
from collections.abc import Callable
from functools import lru_cache

from compile_fix.analysis.log import DirectoryChange
from compile_fix.records import Diagnostic
from compile_fix.registry import BUILD_SYSTEMS

type PathLookup = Callable[[str], str | None]

MAX_OPEN_DIRECTORIES = 64  # some tools never report leaving a directory

_ABSOLUTE_PATH_PATTERN = re.compile(r"/|[A-Za-z]:/")


class PathResolver:
    """Tracks the directories that build tools have entered and not left. A parallel build has several."""

    def __init__(self, root: str, start_directory: str = "", locate: PathLookup | None = None) -> None:
        self._root = _normalize_separators(root).rstrip("/") + "/" if root else ""
        self._start_directory = _join_path(self._root, start_directory)
        self._open_directories: list[str] = []
        self._locate = locate or (lambda path: None)

    @property
    def current_directory(self) -> str:
        return self._open_directories[-1] if self._open_directories else self._start_directory

    def apply_directory_change(self, text: str) -> bool:
        """Update the open directories, and return whether the log line `text` is a directory change."""
        if not (change := _parse_directory_change(self._start_directory, text)):
            return False
        if change.path in self._open_directories:
            self._open_directories.remove(change.path)
        if change.is_entered:
            self._open_directories = [*self._open_directories[-MAX_OPEN_DIRECTORIES:], change.path]
        return True

    def resolve_paths(self, diagnostic: Diagnostic) -> Diagnostic:
        return diagnostic.replace(
            file=self._resolve_path(diagnostic.file),
            translation_unit=self._resolve_path(diagnostic.translation_unit),
            notes=tuple(note.replace(file=self._resolve_path(note.file)) for note in diagnostic.notes),
            fixits=tuple(fixit.replace(file=self._resolve_path(fixit.file)) for fixit in diagnostic.fixits),
        )

    def _resolve_path(self, path: str) -> str:
        if not path or path.startswith("<"):  # such as <command-line>
            return path
        directories = reversed([self._start_directory, *self._open_directories])
        candidates = [self._make_relative(directory, path) for directory in directories]
        existing = next((candidate for candidate in candidates if self._locate(candidate) == candidate), None)
        return existing or self._locate(candidates[0]) or candidates[0]

    def _make_relative(self, directory: str, path: str) -> str:
        joined = _join_path(directory, path)
        return joined.removeprefix(self._root) if joined.startswith(self._root) else _normalize_separators(path)


def is_external_path(path: str) -> bool:
    """Return whether a resolved `path` is outside the source root."""
    return bool(_ABSOLUTE_PATH_PATTERN.match(path))


@lru_cache(maxsize=4096)
def _parse_directory_change(start_directory: str, text: str) -> DirectoryChange | None:
    for system in BUILD_SYSTEMS:
        if change := system.parse_directory_change(text):
            return change._replace(path=_join_path(start_directory, change.path))
    return None


def _normalize_separators(path: str) -> str:
    return path.replace("\\", "/")


def _join_path(directory: str, path: str) -> str:
    path = _normalize_separators(path)
    return posixpath.normpath(path if _ABSOLUTE_PATH_PATTERN.match(path) else posixpath.join(directory, path))
