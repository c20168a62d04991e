"""Explains errors that are caused by files that a snapshot lacks."""

import posixpath
from collections.abc import Sequence

from compile_fix.records import Diagnostic
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.source.git import run_git, split_paths

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_MISSING_FILE_PHRASES = ("No such file", "No rule", "not found", "does not")


def describe_unfetched_files(snapshot: Snapshot, errors: Sequence[Diagnostic]) -> str:
    """Return a message if `errors` are about an LFS file or a submodule that was not fetched, else ""."""
    tree = snapshot.create_tree()
    for error in errors:
        for name in filter(None, (error.file, error.symbol)):
            for path in tree.find_by_path_suffix(name):
                if tree.read_bytes(path).startswith(_LFS_POINTER):
                    return f"{path} is a Git LFS pointer, not the file; run `git lfs pull` first."
        for path in snapshot.listing.absent_submodules:
            if posixpath.basename(path) in error.text and any(phrase in error.text for phrase in _MISSING_FILE_PHRASES):
                return f"The submodule {path} is not checked out; run `git submodule update --init` first."
    return ""


def describe_omitted_files(snapshot: Snapshot, errors: Sequence[Diagnostic]) -> str:
    """Return a message about an ignored file or an absent submodule that may explain `errors`, else ""."""
    if not snapshot.history:
        return ""
    error_text = " ".join(error.text for error in errors).lower()
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    for path in split_paths(run_git(snapshot.root, "ls-files", *options)):
        if posixpath.basename(path.rstrip("/")).lower() in error_text:
            return f"{path} is ignored by git, so it was not copied; the build command must work on a clean tree."
    absent = snapshot.listing.absent_submodules
    return f"The submodule {absent[0]} is not checked out." if absent else ""
