"""A private, immutable copy of a working tree, with the change that broke it."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from compile_fix.errors import InvalidInputError
from compile_fix.records import Build, Diagnostic, Source
from compile_fix.registry import FILE_TYPES
from compile_fix.sandbox.watchdog import create_source_directory
from compile_fix.snapshot.checkout import clone_repository
from compile_fix.snapshot.copying import choose_temporary_parent, create_base_tree
from compile_fix.snapshot.history import GitHistory, find_repository_root
from compile_fix.snapshot.listing import list_source
from compile_fix.snapshot.untracked import select_involved_files
from compile_fix.source.git import resolve_revision
from compile_fix.source.tree import Tree


class Snapshot:
    def __init__(self, path: Path, base: str | None, named: Source | None) -> None:
        repository_root = find_repository_root(path)
        if base and not repository_root:
            raise InvalidInputError(f"A base was given, but {path} is not in a git repository.")
        if base and not resolve_revision(path, base):
            raise InvalidInputError(f"The base {base!r} names no commit; a shallow clone needs a fetch.")
        self.root = repository_root or path
        self.subdirectory = path.relative_to(self.root).as_posix()
        self.listing = list_source(self.root, is_repository=bool(repository_root))
        self._resources = ExitStack()
        directory = self._resources.enter_context(create_source_directory(choose_temporary_parent(self.listing)))
        self.history = GitHistory(repository_root, directory) if repository_root else None
        self._base_tree = create_base_tree(self.root, self.listing, self.history, directory)

        self._given_base, self._is_named = base and resolve_revision(path, base), named is not None
        self.source = named or Source(repository=str(self.root))
        self.breaking_diff, self.commit_messages = b"", ""
        untracked = self.listing.untracked_files
        source_paths = [path for path in untracked if FILE_TYPES.is_code(path) or FILE_TYPES.is_manifest(path)]
        self._include_untracked_files(source_paths)

    @classmethod
    def from_directory(cls, path: Path, base: str | None = None, *, named: Source | None = None) -> Self:
        """Copy the tree at `path`. `named` is the source that `check_out_source` created there."""
        if not path.is_dir():
            raise InvalidInputError(f"{path} is not a directory; name the project's directory.")
        return cls(path.resolve(), base or None, named)

    @classmethod
    def from_url(cls, url: str, timeout: float) -> Self:
        with create_source_directory() as directory:
            snapshot = cls.from_directory(directory, named=clone_repository(url, directory, timeout))
        snapshot.history = None
        return snapshot

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def create_tree(self) -> Tree:
        return Tree(self._base_tree)

    def create_last_green_tree(self) -> Tree | None:
        if not (self.history and self.source.base):
            return None
        tree = self.create_tree()
        try:
            tree.apply_patch(self.history.create_diff("--binary", "--ignore-submodules", "-R", self.source.base))
        except InvalidInputError:
            return None
        return tree

    def find_base_for_error(self, error: Diagnostic) -> str | None:
        """Return the latest commit since which a change involves `error`. A base that the user gave is never passed."""
        if not (self.history and self.source.base):
            return None
        tree, search_earlier = self.create_tree(), not self._given_base
        return self.history.find_base_for_error(error, tree, self.source.base, search_earlier=search_earlier)

    def set_base(self, base: str) -> None:
        """Use the commit `base` as the last green one."""
        if self.history and base:
            self.source = self.source.replace(base=base)
            self.breaking_diff = self.history.create_breaking_diff(base)
            self.commit_messages = self.history.read_commit_messages(base)

    def restrict_untracked_files(self, build: Build) -> None:
        """Remove the untracked files that `build` does not involve from the diffs. Only code stays readable."""
        if self.history and (untracked := self.listing.untracked_files):
            involved = select_involved_files(untracked, self.create_tree(), build)
            self._base_tree.hide_files({path for path in untracked if not FILE_TYPES.is_code(path)} - involved)
            self._include_untracked_files(involved)

    def _include_untracked_files(self, paths: Collection[str]) -> None:
        if not (history := self.history):
            return
        history.set_untracked_files(paths)
        self.source = self.source.replace(commit=self.source.commit or history.head, base="")
        if history.head and not self._is_named:
            self.source = self.source.replace(uncommitted=history.create_diff("--binary", "HEAD"))
        self.breaking_diff, self.commit_messages = b"", ""
        self.set_base(self._given_base or history.guess_base())
