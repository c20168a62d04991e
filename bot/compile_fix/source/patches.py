"""Parses and validates patches."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from compile_fix.errors import InvalidInputError
from compile_fix.settings import MAX_PATCH_FILES, MAX_PATCH_LINES
from compile_fix.source.git import NO_USER_CONFIG, GitError, run_git, split_paths

_SPECIAL_MODE = re.compile(rb"^(?:(?:new|old|deleted)(?: file)? mode|index \S+) 1[26]0000\r?$", re.MULTILINE)


class ForbiddenPathError(InvalidInputError):
    """The patch changes a path that no patch may change."""


def parse_patch(diff: bytes) -> PatchSet:
    try:
        # Only "\n" ends a line: sources hold form feeds and lone carriage returns.
        return PatchSet(re.findall(r".*\n|.+", diff.decode(errors="surrogateescape")))
    except UnidiffParseError as error:
        raise InvalidInputError(f"The patch cannot be read: {error}".strip()) from None


def get_file_path(file: PatchedFile) -> str:
    return file.path.strip('"')


def _read_numstat(patch: bytes, *options: str) -> list[list[str]]:
    """Added lines, removed lines and path of each file, as git itself reads the patch."""
    try:
        listing = run_git(Path("/"), "apply", "--numstat", "-z", *options, input=patch, env=NO_USER_CONFIG)
    except GitError as error:
        raise InvalidInputError(f"The patch is not a diff that git can read: {error.reason}.") from None
    return [row.split("\t", 2) for row in split_paths(listing)]


def list_changed_paths(patch: bytes) -> set[str]:
    """Every path in the patch, both names of a rename included."""
    return {path for *_, path in _read_numstat(patch) + _read_numstat(patch, "--reverse")}


def validate_path(path: str, protected_globs: Sequence[str] = ()) -> None:
    """A glob protects the files that it matches, and those below a directory that it matches."""
    parts = PurePosixPath(path.lower()).parts
    if not parts or parts[0] == "/" or ".." in parts:
        raise ForbiddenPathError(f"{path} is outside the repository.")
    if ".git" in parts or parts[0] == ".github":
        raise ForbiddenPathError(f"{path} may not be changed: nothing under .git or .github may.")
    for glob in protected_globs:
        pattern = glob.removeprefix("./").strip("/") if "/" in glob.rstrip("/") else f"**/{glob.rstrip('/')}"
        if any(candidate.full_match(pattern) for candidate in (PurePosixPath(path), *PurePosixPath(path).parents[:-1])):
            raise ForbiddenPathError(f"{path} may not be changed: it matches the protected path `{glob}`.")


def validate_patch(
    patch: bytes, protected_globs: Sequence[str] = (), is_generated: Callable[[str], bool] = lambda _: False
) -> None:
    """Generated files do not count towards the limits."""
    counts = [row for row in _read_numstat(patch) if not is_generated(row[-1])]
    if len(counts) > MAX_PATCH_FILES:
        raise InvalidInputError(f"The patch changes {len(counts)} files; the limit is {MAX_PATCH_FILES} files.")
    if any(added == "-" for added, *_ in counts):
        raise InvalidInputError("The patch changes a binary file, which cannot be reviewed.")
    if (lines := sum(int(added) + int(removed) for added, removed, _ in counts)) > MAX_PATCH_LINES:
        raise InvalidInputError(f"The patch changes {lines:,} lines; the limit is {MAX_PATCH_LINES:,} lines.")
    if _SPECIAL_MODE.search(patch):
        raise ForbiddenPathError("The patch changes a symbolic link or a submodule; only regular files may change.")
    for path in list_changed_paths(patch):
        validate_path(path, protected_globs)
