"""One sandbox that contains the source: copies edits in, runs steps, and collects their trace and artifacts."""

import base64
import io
import posixpath
import re
import tarfile
from collections.abc import Iterable
from itertools import batched
from pathlib import Path

from compile_fix.records import Environment, Step
from compile_fix.registry import BUILD_TRAITS, FILE_TYPES
from compile_fix.sandbox.protocol import CommandResult, Sandbox
from compile_fix.source.tree import SourceFile, Tree
from compile_fix.workspace.trace import PROBE_PATTERN, Trace, parse_trace, render_launch_script, render_shim_script

MAX_ARGUMENTS = 500
_DEFAULT_ENV = {"LANG": "C.UTF-8", "DEBIAN_FRONTEND": "noninteractive"}
_DEFAULT_ENV |= {name: value for traits in BUILD_TRAITS for name, value in traits.env}
_COLLECT_SCRIPT = r"""
cd "$1/trace" && ls -tr | xargs cat /dev/null
printf '\0\0artifacts\0\0'
cd "$0" && find . -name .git -prune -o -type f -newer "$1/shim" \( -perm -100 -o -name '*.a' -o -name '*.so*' \) \
    -exec head -v -c 7 {} +
"""
_BINARY_HEADER = re.compile(r"^==> \./(.*) <==\n(?:\x7fELF|!<arch>|!<thin>)", re.MULTILINE)


class BuildSandbox:
    def __init__(self, sandbox: Sandbox, environment: Environment) -> None:
        self.sandbox, self.root = sandbox, sandbox.root
        self._environment = environment
        self._pending_shim = render_shim_script()  # installed by the first step
        self._edits: dict[str, SourceFile | None] = {}

    def extract_archive(self, archive: Path, directory: str = "") -> None:
        with archive.open("rb") as stream:
            self.sandbox.extract_archive(stream, directory)

    def sync_edits(self, tree: Tree) -> None:
        """Make the sandbox's source equal to `tree`."""
        changed = {path: tree.get_file(path) for path in list_differing_paths(self._edits, tree.edits)}
        if written := {path: file for path, file in changed.items() if file}:
            self.sandbox.extract_archive(_create_archive(written))
            self.touch_files(written)
        self._run_for_paths("rm -f", changed.keys() - written.keys())
        self._edits = dict(tree.edits)

    def touch_files(self, paths: Iterable[str]) -> None:
        """Set modification times by the sandbox's clock, which may differ from this machine's."""
        self._run_for_paths("touch -c", paths)

    def run_step(self, step: Step, timeout: float) -> CommandResult:
        tools_directory, shim, self._pending_shim = self.sandbox.tools_directory, self._pending_shim, ""
        shell = [part.replace("{0}", f"{tools_directory}/script") for part in step.shell]
        path_prefix = "".join(f"{directory}:" for directory in step.path)
        arguments = [tools_directory, shim, path_prefix, step.directory, step.script, *shell]
        env = _DEFAULT_ENV | self._environment.env | step.env
        return self.sandbox.run_script(render_launch_script(), arguments, env=env, timeout=timeout)

    def collect_results(self) -> tuple[Trace, tuple[str, ...]]:
        """Return the trace of the last step, and every executable and library built in this sandbox."""
        arguments = [self.sandbox.tools_directory]
        result = self.sandbox.run_script(_COLLECT_SCRIPT, arguments, env={}, timeout=300, max_output_bytes=2**28)
        records, _, headers = result.output.rpartition("\0\0artifacts\0\0")
        binaries = (path for path in _BINARY_HEADER.findall(headers) if not PROBE_PATTERN.search(path))
        artifacts = sorted(path for path in binaries if not FILE_TYPES.is_intermediate(path))
        return parse_trace(records, self.root), tuple(artifacts)

    def read_files(self, directory: str, start: str, expression: str) -> dict[str, bytes]:
        """Return the regular files below `start` that satisfy the `find` expression, by path from `directory`."""
        search = f'find -H "$2" -name node_modules -prune -o -type f {expression} -print0'
        script = f'exec 2>/dev/null; cd "$1" && {search} | tar --null -czf - -T - | base64'
        result = self.sandbox.run_script(script, [directory, start], env={}, timeout=300, max_output_bytes=2**28)
        if not result.ok:
            return {}
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(result.output))) as tar:
            members = (member for member in tar if member.isreg() and ".." not in member.name.split("/"))
            return {member.name.lstrip("/"): file.read() for member in members if (file := tar.extractfile(member))}

    def copy_artifact(self, path: str, output_directory: Path) -> None:
        path = posixpath.normpath(path)
        if not path.startswith(("/", "../")):
            (output_directory / path).parent.mkdir(parents=True, exist_ok=True)
            self.sandbox.copy_file_out(path, output_directory / path)

    def close(self) -> None:
        self.sandbox.close()

    def _run_for_paths(self, command: str, paths: Iterable[str]) -> None:
        for batch in batched(sorted(paths), MAX_ARGUMENTS, strict=False):
            self.sandbox.run_script(f'{command} -- "$@"', batch, env={}, timeout=60)


def list_differing_paths(old: dict[str, SourceFile | None], new: dict[str, SourceFile | None]) -> list[str]:
    """Return the paths at which two sets of edits give different trees."""
    return [path for path in old | new if old.get(path, "unedited") != new.get(path, "unedited")]


def _create_archive(files: dict[str, SourceFile]) -> io.BytesIO:
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for path, file in files.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(file.data), file.mode
            tar.addfile(member, io.BytesIO(file.data))
    stream.seek(0)
    return stream
