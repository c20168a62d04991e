"""Lists the source files of a working tree: those that are not ignored, secret or left by an earlier build."""

import os
import posixpath
import re
import stat
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from compile_fix.errors import InvalidInputError
from compile_fix.registry import BUILD_TRAITS, FILE_TYPES
from compile_fix.settings import MAX_TREE_BYTES, MAX_TREE_FILES
from compile_fix.source.git import create_temporary_repository, run_git, split_paths

_BUILD_DIRECTORY_MARKERS = {name for traits in BUILD_TRAITS for name in traits.build_directory_markers}
_PROJECT_FILES = {name for traits in BUILD_TRAITS for name in traits.project_files}
_CREDENTIAL_FILE = re.compile(
    r"(^|/)(\.env(rc|\..*)?|[^/]*\.(env|pem|key|p12|pfx)|id_(rsa|dsa|ecdsa|ed25519)|\.(netrc|pypirc|git-credentials))$"
    r"|(^|/)\.(ssh|aws|gnupg)/"
)
MAX_SCANNED_BYTES = 4 * 2**20  # of one file


@dataclass
class SourceListing:
    regular_files: list[str] = field(default_factory=list)
    special_files: list[str] = field(default_factory=list)  # links, and the empty directories of absent submodules
    untracked_files: list[str] = field(default_factory=list)
    absent_submodules: list[str] = field(default_factory=list)
    total_bytes: int = 0


def list_source(root: Path, *, is_repository: bool) -> SourceListing:
    listing = SourceListing()
    if is_repository:
        _add_repository(listing, root, "")
    else:
        _add_files(listing, root, "", [], _list_unversioned_files(root))
    return listing


def _list_unversioned_files(root: Path) -> list[str]:
    """A source archive contains generated files that its .gitignore names. Keep those that the build refers to."""
    with create_temporary_repository() as empty:
        command = (f"--git-dir={empty}/.git", "--work-tree=.", "ls-files", "-z", "--others")
        kept = split_paths(run_git(root, *command, "--exclude-standard"))
        ignored = split_paths(run_git(root, *command, "--exclude-standard", "--ignored"))
    if not (ignored := _filter_build_directories(root, ignored)):
        return kept
    # Only a directory that also has source can hold distributed files, unlike one of installed dependencies.
    directories = {posixpath.dirname(path) for path in kept}
    kept += (path for path in ignored if posixpath.dirname(path) in directories and FILE_TYPES.is_distributed(path))
    candidates = {path for path in ignored if posixpath.dirname(posixpath.dirname(path)) in directories | {""}}
    return kept + sorted(_find_mentioned(root, candidates - set(kept), kept))


def _find_mentioned(root: Path, paths: Collection[str], sources: list[str]) -> set[str]:
    """Return the `paths` whose names occur in a manifest, or as the end of a quoted path in code."""
    names = set[bytes]()
    for source in sources:
        is_manifest = FILE_TYPES.is_manifest(source) or FILE_TYPES.is_distributed(source)
        if (is_manifest or FILE_TYPES.is_code(source)) and (root / source).is_file():
            with (root / source).open("rb") as file:
                pattern = rb"[\w.+-]+" if is_manifest else rb'(?m)^\W*(?:include|import)\W.*?([\w.+-]+)[">]'
                names.update(re.findall(pattern, file.read(MAX_SCANNED_BYTES)))
    return {path for path in paths if os.fsencode(posixpath.basename(path)) in names}


def _add_repository(listing: SourceListing, root: Path, prefix: str) -> None:
    tracked = split_paths(run_git(root / prefix, "ls-files", "-z", "--deduplicate"))
    untracked = split_paths(run_git(root / prefix, "ls-files", "-z", "--others", "--exclude-standard"))
    _add_files(listing, root, prefix, tracked, untracked)


def _add_files(listing: SourceListing, root: Path, prefix: str, tracked: list[str], untracked: list[str]) -> None:
    untracked = _filter_build_directories(root / prefix, untracked)
    if (file_count := len(listing.regular_files) + len(tracked) + len(untracked)) > MAX_TREE_FILES:
        raise InvalidInputError(f"The tree has {file_count:,} files; the limit is {MAX_TREE_FILES:,} files.")
    untracked = [name for name in untracked if not (_CREDENTIAL_FILE.search(name) or FILE_TYPES.is_intermediate(name))]
    untracked = [name for name in untracked if not _is_executable_binary(f"{root}/{prefix}{name}")]
    if not prefix:
        listing.untracked_files = [name for name in untracked if not name.endswith("/")]

    is_real_directory = cache(lambda directory: os.path.realpath(directory) == directory and Path(directory).is_dir())
    for name in tracked + untracked:
        path = prefix + name.rstrip("/")
        absolute_path = f"{root}/{path}"
        if not is_real_directory(absolute_path.rpartition("/")[0]):
            continue
        try:
            status = os.lstat(absolute_path)
        except FileNotFoundError:  # deleted, but still in the index
            continue
        if stat.S_ISREG(status.st_mode):
            listing.regular_files.append(path)
            listing.total_bytes += status.st_size
        elif stat.S_ISLNK(status.st_mode):
            listing.special_files.append(path)
        elif Path(absolute_path, ".git").exists():
            _add_repository(listing, root, f"{path}/")
        elif stat.S_ISDIR(status.st_mode):
            listing.special_files.append(path)
            listing.absent_submodules.append(path)
        if listing.total_bytes > MAX_TREE_BYTES:
            raise InvalidInputError(f"The tree is larger than the limit of {MAX_TREE_BYTES // 2**30} GB.")


def _filter_build_directories(root: Path, paths: list[str]) -> list[str]:
    """Remove the `paths` in build directories. A directory that was configured in place also holds source."""
    marked = {posixpath.dirname(path) for path in paths if posixpath.basename(path) in _BUILD_DIRECTORY_MARKERS} - {""}
    projects = {directory for directory in marked for name in _PROJECT_FILES if (root / directory / name).exists()}
    prefixes = tuple(f"{directory}/" for directory in marked - projects)
    return [path for path in paths if not path.startswith(prefixes)]


def _is_executable_binary(path: str) -> bool:
    """An existing program would let a build skip work. Libraries are kept, because they may be vendored."""
    if "." in posixpath.basename(path) or not Path(path).is_file() or not os.access(path, os.R_OK | os.X_OK):
        return False
    with Path(path).open("rb") as file:
        return file.read(4) == b"\x7fELF"
