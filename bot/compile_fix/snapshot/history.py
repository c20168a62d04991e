"""Queries the git history of a working tree. Nothing is written to the user's repository."""

import os
import re
import shutil
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path, PurePosixPath

from compile_fix.analysis.file_types import is_documentation
from compile_fix.errors import InvalidInputError
from compile_fix.records import Diagnostic
from compile_fix.registry import FILE_TYPES
from compile_fix.source.git import DIFF_ARGUMENTS, GitError, resolve_revision, run_git, split_paths
from compile_fix.source.tree import Tree

CLONE_DEPTH = 200
MAX_SEARCHED_COMMITS = 20
MAX_FILE_DIFF_BYTES = 2**18
MAX_DIFF_BYTES = 2**22
MAX_SEARCH_TEXT_CHARACTERS = 400


def find_repository_root(path: Path) -> Path | None:
    """Return the root of the repository that tracks `path`. A repository that merely contains it does not count."""
    try:
        root = Path(os.fsdecode(run_git(path, "rev-parse", "--show-toplevel").removesuffix(b"\n")))
    except GitError as error:
        if "not a git repository" in error.reason:
            return None
        raise InvalidInputError(f"git cannot read {path}: {error.reason}.") from None
    return root if root == path or run_git(path, "ls-files", "-z") else None


class GitHistory:
    """Compares commits with the working tree, using an index and an object directory in `temporary_directory`."""

    def __init__(self, root: Path, temporary_directory: Path) -> None:
        self.root, self.head = root, resolve_revision(root, "HEAD")
        git_paths = run_git(root, "rev-parse", "--git-path", "index", "--git-path", "objects")
        self._user_index, user_objects = (root / line for line in os.fsdecode(git_paths).splitlines())
        self._index, objects = temporary_directory / "index", temporary_directory / "objects"
        (objects / "info").mkdir(parents=True)
        (objects / "info/alternates").write_bytes(os.fsencode(user_objects))
        self._env = {"GIT_INDEX_FILE": str(self._index), "GIT_OBJECT_DIRECTORY": str(objects)}

    def set_untracked_files(self, paths: Collection[str]) -> None:
        """Make later diffs include exactly these untracked files."""
        self._index.unlink(missing_ok=True)
        if self._user_index.exists():
            shutil.copy2(self._user_index, self._index)
        if paths:
            command = ("add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
            env = self._env | {"GIT_LITERAL_PATHSPECS": "1"}
            run_git(self.root, *command, input=b"\0".join(map(os.fsencode, paths)), env=env)

    def create_diff(self, *arguments: str) -> bytes:
        return run_git(self.root, *DIFF_ARGUMENTS, "--ignore-submodules=dirty", *arguments, "--", env=self._env)

    def list_changed_paths(self, *arguments: str) -> list[str]:
        return split_paths(self.create_diff("--name-only", "--no-renames", "-z", *arguments))

    def guess_base(self) -> str:
        """Return HEAD if the uncommitted changes can affect the build, else its parent, or "" if there is none."""
        if self.head and not all(map(is_documentation, self.list_changed_paths("HEAD"))):
            return self.head
        return resolve_revision(self.root, "HEAD^")

    def create_breaking_diff(self, base: str) -> bytes:
        """Omit the very large file diffs that generated and vendored files produce."""
        diff = bytearray()
        for file_diff in re.split(rb"(?m)^(?=diff --git )", self.create_diff("--find-renames", "--unified=3", base)):
            if len(file_diff) <= MAX_FILE_DIFF_BYTES and len(diff) <= MAX_DIFF_BYTES:
                diff += file_diff
        return bytes(diff)

    def read_commit_messages(self, base: str) -> str:
        options = ("--no-merges", "--no-show-signature", "-n10", "--format=%B")
        return run_git(self.root, "log", *options, f"{base}..HEAD").decode(errors="replace").strip()

    def find_base_for_error(self, error: Diagnostic, tree: Tree, base: str, *, search_earlier: bool) -> str | None:
        """Return `base` if the changes since then involve `error`.

        Otherwise, with `search_earlier`, return the parent of the latest recent commit that does.
        """
        if not (text := _get_search_text(error, tree)):
            return None
        paths = self.list_changed_paths(base)
        changes_dependencies = any(map(FILE_TYPES.find_package_manager, paths))  # an upgrade can break any file
        if changes_dependencies or {error.file, error.translation_unit} & {*paths} or self._changes_text(text, base):
            return base
        if not search_earlier:
            return None
        commits = run_git(self.root, "rev-list", "--first-parent", f"-n{MAX_SEARCHED_COMMITS + 1}", "HEAD")
        pairs = pairwise(commits.decode().split())
        return next((parent for commit, parent in pairs if self._changes_text(text, parent, commit)), None)

    def clone_recent_commits(self, directory: Path) -> None:
        """Clone recent commits and their tags, without the user's configuration, hooks or other branches."""
        options = ("--quiet", "--no-checkout", "--template=", f"--depth={CLONE_DEPTH}")
        run_git(self.root, "clone", *options, self.root.as_uri(), directory)
        run_git(directory, "remote", "remove", "origin")
        run_git(directory, "read-tree", "HEAD")

    def _changes_text(self, text: str, *revisions: str) -> bool:
        """Return whether the diff changes a code or manifest line with `text`, or deletes a file of that name."""
        literal = re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", text)
        paths = self.list_changed_paths(f"-G(^|[^[:alnum:]_]){literal}($|[^[:alnum:]_])", *revisions)
        if any(FILE_TYPES.is_code(path) or FILE_TYPES.is_manifest(path) for path in paths):
            return True
        deleted = self.list_changed_paths("--diff-filter=D", *revisions) if "." in text else []
        return PurePosixPath(text).stem in {PurePosixPath(path).stem for path in deleted}


def _get_search_text(error: Diagnostic, tree: Tree) -> str:
    """Return the unqualified name or file that `error` is about, or else its source line."""
    if name := re.split("[/: ]", re.split("[(<]", error.symbol)[0])[-1]:
        return name
    lines = tree.read_text(error.file).split("\n") if error.line and tree.exists(error.file) else []
    return "".join(lines[error.line - 1 : error.line]).partition("\0")[0].strip()[:MAX_SEARCH_TEXT_CHARACTERS]
