"""The host copy of the source, which no build modifies: a snapshot on disk, and edits in memory."""

import os
import posixpath
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.source import patches
from compile_fix.source.git import DIFF_ARGUMENTS, NO_USER_CONFIG, GitError, create_temporary_repository, run_git

GREP_TIMEOUT_SECONDS = 60


class SourceFile(NamedTuple):
    data: bytes
    executable: bool = False

    @classmethod
    def from_path(cls, path: Path) -> SourceFile:
        return cls(path.read_bytes(), bool(path.stat().st_mode & 0o100))

    @property
    def mode(self) -> int:
        return 0o755 if self.executable else 0o644


class GrepMatch(NamedTuple):
    file: str
    line: int
    text: str


@dataclass
class BaseTree:
    """The unedited source, shared by every copy of a tree."""

    directory: Path
    files: frozenset[str]  # the regular ones
    history: Path | None = None  # a tar stream of .git, for builds that ask git for their version
    searches: dict[tuple[str, ...], list[GrepMatch]] = field(default_factory=dict)

    @cached_property
    def by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self.files:
            paths[path.rpartition("/")[2]].append(path)
        return dict(paths)

    @cached_property
    def archive(self) -> Path:
        """The same files as a tar stream, beside `directory`."""
        archive = self.directory.with_suffix(".tar")
        create_archive(self.directory, [path.name for path in self.directory.iterdir()], archive)
        return archive

    def hide_files(self, paths: Set[str]) -> None:
        """Remove `paths` from every tree. Sandboxes still get them from `archive` or `directory`."""
        self.files -= paths


class Tree:
    def __init__(self, base: BaseTree, edits: Mapping[str, SourceFile | None] = {}) -> None:
        self.base = base
        self.edits = dict(edits)  # None for a deleted file

    def copy(self) -> Tree:
        return Tree(self.base, self.edits)

    def discard_edits(self) -> None:
        self.edits.clear()

    # Reading

    @property
    def files(self) -> list[str]:
        return sorted(filter(self.exists, self.base.files | self.edits.keys()))

    @property
    def changed_paths(self) -> list[str]:
        return sorted(self.edits)

    def exists(self, path: str) -> bool:
        return self.edits[path] is not None if path in self.edits else path in self.base.files

    def get_file(self, path: str) -> SourceFile | None:
        return self.edits[path] if path in self.edits else self._load_original(path)

    def read_bytes(self, path: str) -> bytes:
        if (file := self.get_file(path)) is None:
            raise InvalidInputError(f"{path} is not a regular file of the source.")
        return file.data

    def read_text(self, path: str) -> str:
        """For display only: edits must start from `read_bytes`."""
        return self.read_bytes(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def read_original(self, path: str) -> bytes | None:
        file = self._load_original(path)
        return file.data if file else None

    def _load_original(self, path: str) -> SourceFile | None:
        return SourceFile.from_path(self.base.directory / path) if path in self.base.files else None

    def find_by_path_suffix(self, name: str) -> list[str]:
        """The files whose path is `name` or ends in it."""
        candidates = {*self.base.by_name.get(posixpath.basename(name), ()), *self.edits}
        return sorted(path for path in candidates if self.exists(path) and f"/{path}".endswith(f"/{name}"))

    def resolve_path(self, path: str) -> str | None:
        """The regular file of the source that `path` names, after any links inside the source."""
        if not self.exists(path):
            path = os.path.relpath(os.path.realpath(self.base.directory / path), self.base.directory)
        return path if self.exists(path) else None

    def search_word(self, word: str, globs: Sequence[str] = ()) -> list[GrepMatch]:
        return self.search_lines(word, word=True, fixed=True, globs=globs)

    def search_lines(
        self, pattern: str, *, word: bool = False, fixed: bool = False, globs: Sequence[str] = ()
    ) -> list[GrepMatch]:
        query = ("-F" if fixed else "-E", *(["-w"] if word else []), "-e", pattern, "--", *globs)
        if query not in self.base.searches:
            self.base.searches[query] = _run_grep(self.base.directory, query)
        unedited = (match for match in self.base.searches[query] if match.file not in self.edits)
        matches = [match for match in unedited if match.file in self.base.files]
        if self.edits:
            with TemporaryDirectory(prefix="compile-fix-") as directory:
                write_files(Path(directory), self.edits.items())
                matches += _run_grep(Path(directory), query)
        return sorted(matches)

    # Editing

    def write_bytes(self, path: str, data: bytes) -> None:
        old = self.get_file(path)
        self.set_file(path, SourceFile(data, bool(old and old.executable)))

    def delete_file(self, path: str) -> None:
        self.set_file(path, None)

    def set_file(self, path: str, file: SourceFile | None) -> None:
        if path not in self.base.files:
            self._validate_new_path(path)
        if file == self._load_original(path):
            self.edits.pop(path, None)
        else:
            self.edits[path] = file

    def _validate_new_path(self, path: str) -> None:
        patches.validate_path(path)
        target = self.base.directory / path
        if path != posixpath.normpath(path) or os.path.lexists(target) or Path(os.path.realpath(target)) != target:
            raise InvalidInputError(f"{path} is a directory or a link, or is below a link.")
        if any(self.exists(str(parent)) for parent in PurePosixPath(path).parents):
            raise InvalidInputError(f"{path} is below a file.")

    def create_patch(self) -> bytes:
        if not self.edits:
            return b""
        with create_temporary_repository() as repo:
            write_files(repo, ((path, self._load_original(path)) for path in self.edits))
            run_git(repo, "add", "--force", "--all", env=NO_USER_CONFIG)
            before = run_git(repo, "write-tree").decode().strip()
            write_files(repo, self.edits.items())
            run_git(repo, "rm", "--quiet", "--cached", "--force", "-r", "--ignore-unmatch", ".")  # trust no timestamp
            run_git(repo, "add", "--force", "--all", env=NO_USER_CONFIG)
            return run_git(repo, *DIFF_ARGUMENTS, "--cached", "--binary", before, env=NO_USER_CONFIG)

    def apply_patch(self, patch: bytes) -> None:
        if not patch:
            return
        paths = patches.list_changed_paths(patch)
        with create_temporary_repository() as repo:
            write_files(repo, ((path, self.get_file(path)) for path in paths))
            try:
                run_git(repo, "apply", "--whitespace=nowarn", input=patch, env=NO_USER_CONFIG)
            except GitError as error:
                saved_as_crlf = patch.partition(b"\n")[0].endswith(b"\r")
                hint = " It was saved with CRLF line ends; save it as git wrote it." if saved_as_crlf else ""
                raise InvalidInputError(f"The patch does not apply: {error.reason}.{hint}") from None
            for path in paths:
                regular = (repo / path).is_file() and not (repo / path).is_symlink()
                self.set_file(path, SourceFile.from_path(repo / path) if regular else None)


def write_files(directory: Path, files: Iterable[tuple[str, SourceFile | None]]) -> None:
    for path, file in files:
        target = directory / path
        if file is None:
            target.unlink(missing_ok=True)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(file.data)
            target.chmod(file.mode)


def create_archive(root: Path, paths: Sequence[str], archive: Path) -> None:
    options = ["--owner=0", "--group=0", "--numeric-owner", "--null", "--files-from=-"]
    path_list = b"\0".join(map(os.fsencode, paths))
    result = subprocess.run(["tar", "-cf", archive, "-C", root, *options], input=path_list, capture_output=True)
    if result.returncode > 1:  # 1 means only that a file changed while it was read
        reason = result.stderr.decode(errors="replace").splitlines()[0]
        raise InvalidInputError(f"The source cannot be copied: {reason}.")


def _run_grep(directory: Path, query: tuple[str, ...]) -> list[GrepMatch]:
    try:
        options = ("--no-index", "-I", "-n", "-z", *query)
        output = run_git(directory, "grep", *options, env=NO_USER_CONFIG, timeout=GREP_TIMEOUT_SECONDS)
    except GitError as error:
        if error.reason:
            raise InvalidInputError(f"The search cannot be run: {error.reason}.") from None
        return []
    except InfrastructureError:  # a back-reference can take exponential time
        raise InvalidInputError(f"The search took more than {GREP_TIMEOUT_SECONDS} s; simplify the pattern.") from None
    rows = (row.split(b"\0", 2) for row in output.split(b"\n") if row.count(b"\0") >= 2)
    return [GrepMatch(os.fsdecode(file), int(n), text.decode(errors="replace").rstrip("\r")) for file, n, text in rows]
