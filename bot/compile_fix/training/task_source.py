"""Checks out a stored task's source, and restores the redacted lines of its patches."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

from compile_fix.records import Source
from compile_fix.snapshot.checkout import check_out_source
from compile_fix.source import patches
from compile_fix.source.git import resolve_revision, run_git
from compile_fix.training.mirror import list_commits
from compile_fix.trajectory.redaction import MASK


def check_out_task(source: Source, mirror: Path | None, directory: Path, env: Mapping[str, str]) -> None:
    is_mirrored = mirror and mirror.is_dir() and all(resolve_revision(mirror, id) for id in list_commits(source))
    repository = str(mirror) if is_mirrored else source.repository
    check_out_source(source.replace(repository=repository, uncommitted=b""), directory, env)
    if source.uncommitted:
        run_git(directory, "apply", "--whitespace=nowarn", input=restore_masked_lines(source.uncommitted, directory))
    if (directory / ".gitmodules").is_file():
        run_git(directory, "remote", "set-url", "--", "origin", source.repository)
        # Public source may be a fork's, whose submodules must not reach private ones with the token.
        submodule_env = {} if source.public else env
        run_git(directory, "submodule", "update", "--init", "--recursive", env=submodule_env, check=False)


def restore_masked_lines(patch: bytes, directory: Path) -> bytes:
    """Make a redacted `patch` apply, by reading its masked context and removed lines from `directory`."""
    if MASK.encode() not in patch:
        return patch
    patch_lines = BytesIO(patch).readlines()
    for file in patches.parse_patch(patch):
        path = directory / file.source_file.strip('"').removeprefix("a/")
        if not (path.is_file() and path.resolve().is_relative_to(directory.resolve())):
            continue
        source_lines = dict(enumerate(BytesIO(path.read_bytes()), 1))
        for line in (line for hunk in file for line in hunk if MASK in line.value):
            if line.diff_line_no and (original := source_lines.get(line.source_line_no or 0)):
                patch_lines[line.diff_line_no - 1] = line.line_type.encode() + original.removesuffix(b"\n") + b"\n"
    return b"".join(patch_lines)
