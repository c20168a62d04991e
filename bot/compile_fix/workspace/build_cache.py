"""The compiler caches that the unpatched build filled. Each later sandbox gets a private copy."""

import posixpath
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from compile_fix.build_traits import CacheTraits, SourceChanges
from compile_fix.errors import InfrastructureError
from compile_fix.records import ExitCause, Step
from compile_fix.registry import BUILD_TRAITS
from compile_fix.sandbox.watchdog import create_temporary_directory
from compile_fix.source.tree import Tree
from compile_fix.workspace.build_sandbox import BuildSandbox

SCRIPT_TIMEOUT_SECONDS = 300
_CACHES = [traits.cache for traits in BUILD_TRAITS if traits.cache]
_LIST_SCRIPT = "\n".join(
    f'({cache.list_script}) 2>/dev/null | while read -r path; do [ ! -d "$path" ] || echo "{index} $path"; done'
    for index, cache in enumerate(_CACHES)
)


class _SavedDirectory(NamedTuple):
    cache: CacheTraits
    path: str  # absolute, in the sandbox
    archive: Path


class BuildCache:
    """The archives are kept on this machine, where no sandbox can change them."""

    def __init__(self, resources: ExitStack) -> None:
        self._resources = resources
        self._directories: list[_SavedDirectory] = []

    def __bool__(self) -> bool:
        return bool(self._directories)

    def save_from(self, sandbox: BuildSandbox, build_step: Step) -> None:
        """Replace the contents with the caches of `sandbox`, which must have built only the unpatched source."""
        output_directory = Path(self._resources.enter_context(create_temporary_directory()))
        directories: list[_SavedDirectory] = []
        for line in _run_script(sandbox, _LIST_SCRIPT, build_step).splitlines():
            index, _, path = line.partition(" ")
            if index.isdecimal():
                archive = output_directory / f"{len(directories)}.tar"
                sandbox.sandbox.archive_directory(path, archive)
                directories.append(_SavedDirectory(_CACHES[int(index)], path, archive))
        self._directories = directories

    def restore_into(self, sandbox: BuildSandbox, tree: Tree) -> None:
        """Copy the caches that are valid for `tree` into `sandbox`, which has not built yet."""
        changes = SourceChanges(tree)
        for cache in _CACHES:
            directories = [directory for directory in self._directories if directory.cache is cache]
            if not directories or not cache.is_reusable(changes):
                continue
            parents = [posixpath.dirname(directory.path) for directory in directories]
            _run_script(sandbox, shlex.join(["mkdir", "-p", *parents]))
            for directory, parent in zip(directories, parents, strict=True):
                sandbox.extract_archive(directory.archive, parent)
            if cache.create_invalidation_script:
                arguments = shlex.join(directory.path for directory in directories)
                _run_script(sandbox, f"set -- {arguments}\n{cache.create_invalidation_script(changes)}")


def _run_script(sandbox: BuildSandbox, script: str, like: Step | None = None) -> str:
    """Run `script` in the source root, with the variables and the PATH of the step `like`."""
    script = f"tools={shlex.quote(sandbox.sandbox.tools_directory)}\n{script}"
    step = Step(script=script, env=like.env, path=like.path) if like else Step(script=script)
    if not (result := sandbox.run_step(step, SCRIPT_TIMEOUT_SECONDS)).ok:
        message = f"The build cache could not be copied: {result.output[-300:]}"
        raise InfrastructureError(message, ExitCause.SANDBOX_FAULT)
    return result.output
