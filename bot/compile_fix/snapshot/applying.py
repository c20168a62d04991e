"""Applies a patch to the user's own files."""

import uuid
from contextlib import ExitStack
from pathlib import Path

from compile_fix.errors import InvalidInputError
from compile_fix.source.tree import Tree


def apply_to_working_tree(root: Path, tree: Tree) -> None:
    """Write the edits of `tree` below `root`, all or none: temporary files are written first, then renamed."""
    for path in tree.changed_paths:
        target = root / path
        if (target.read_bytes() if target.exists() else None) != tree.read_original(path):
            raise InvalidInputError(f"{path} changed during the repair, so the patch was not applied.")
    staged: dict[Path, Path | None] = {}
    with ExitStack() as rollback:
        try:
            for path, file in tree.edits.items():
                target = root / path
                staged[target] = _stage_file(target, file.data, file.mode, rollback) if file else None
        except OSError as error:
            raise InvalidInputError(f"{path} cannot be written ({error.strerror}), so no file was changed.") from None
        rollback.pop_all()
    for target, temporary in staged.items():
        temporary.replace(target) if temporary else target.unlink()


def _stage_file(target: Path, data: bytes, mode: int, rollback: ExitStack) -> Path:
    for directory in reversed([parent for parent in target.parents if not parent.exists()]):
        directory.mkdir()
        rollback.callback(directory.rmdir)
    temporary = target.with_name(f".{uuid.uuid4().hex}.partial")
    rollback.callback(temporary.unlink, missing_ok=True)
    temporary.write_bytes(data)
    keeps_mode = target.exists() and target.stat().st_mode & 0o100 == mode & 0o100
    temporary.chmod(target.stat().st_mode if keeps_mode else mode)
    return temporary
