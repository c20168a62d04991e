"""Copies the files of a listing to a private directory."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path
from tempfile import NamedTemporaryFile

from compile_fix.registry import FILE_TYPES
from compile_fix.snapshot.history import GitHistory
from compile_fix.snapshot.listing import SourceListing
from compile_fix.source.tree import BaseTree, Tree, create_archive

MIN_FILES_FOR_TMPFS = 1000
BATCH_FILES = 4000
_TMPFS = Path("/dev/shm")
_GIT_QUERY = r"""(git|GIT_EXECUTABLE\}?|\(GIT\))["', ]+(-C [^ ]+ )?(describe|rev-parse|rev-list|log|show)|vcs_tag *\("""
_SCRIPT_GLOBS = ("*akefile*", "*configure*", "*.sh", "*.py")


def choose_temporary_parent(listing: SourceListing) -> Path | None:
    """Prefer tmpfs, where many files are much faster to create and remove, if it has ample space."""
    if len(listing.regular_files) <= MIN_FILES_FOR_TMPFS or not os.access(_TMPFS, os.W_OK):
        return None
    required_bytes = 2 * (listing.total_bytes + 4096 * len(listing.regular_files))  # the files and their archive
    return _TMPFS if required_bytes < shutil.disk_usage(_TMPFS).free / 8 else None


def create_base_tree(root: Path, listing: SourceListing, history: GitHistory | None, directory: Path) -> BaseTree:
    """Copy the source to `directory`, with recent history if the build queries git."""
    base = BaseTree(directory / "tree", frozenset(listing.regular_files))
    base.directory.mkdir()

    def copy_files(paths: Sequence[str]) -> None:
        with NamedTemporaryFile(dir=directory) as archive:
            create_archive(root, paths, Path(archive.name))
            subprocess.run(["tar", "-xf", archive.name, "-C", base.directory], check=True, capture_output=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(copy_files, batched(listing.regular_files + listing.special_files, BATCH_FILES, strict=False)))
    globs = (*FILE_TYPES.manifest_globs, *_SCRIPT_GLOBS)
    if history and history.head and Tree(base).search_lines(_GIT_QUERY, globs=globs):
        history.clone_recent_commits(directory / "clone")
        base.history = directory / "history.tar"
        create_archive(directory / "clone", [".git"], base.history)
    return base
