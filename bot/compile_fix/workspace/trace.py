"""Generates the shims, and parses their records of what a build compiled, linked and ran."""

import fnmatch
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import islice

from compile_fix.build_traits import Shim
from compile_fix.records import Invocation
from compile_fix.registry import BUILD_TRAITS

_SHIMS = [shim for traits in BUILD_TRAITS for shim in traits.shims]
_QUERY_OPTION = re.compile(r"--version|-v|-t|-n|-q|--dry-run|--help")
PROBE_PATTERN = re.compile("|".join(pattern for traits in BUILD_TRAITS for pattern in traits.probe_patterns))


@dataclass(frozen=True)
class DriverCall:
    """A top-level call of a tool such as Make. Repeating it resumes the build."""

    invocation: Invocation
    exports: str

    @property
    def script(self) -> str:
        return f"(\n{self.exports}\ncd {shlex.quote(self.invocation.directory)}\n{shlex.join(self.invocation.argv)}\n)"

    def has_goal(self, pattern: str) -> bool:
        goals = re.sub(r"-[Cf] \S+|\S+=\S*", "", " ".join(self.invocation.argv[1:]))
        return bool(re.search(pattern, goals))


@dataclass(frozen=True)
class Trace:
    compiler_calls: list[Invocation] = field(default_factory=list)  # archivers included
    driver_calls: list[DriverCall] = field(default_factory=list)


@cache
def render_launch_script() -> str:
    programs = " ".join(f'"$directory"/{glob}' for shim in _SHIMS for glob in shim.globs)
    return _read_script("launch.sh").replace("@PROGRAMS@", programs)


@cache
def render_shim_script() -> str:
    cases = (
        f"{' | '.join(shim.globs)})\nrun_program() {{\n{shim.command}\n}}\n"
        f'{"run_compiler" if shim.parse_arguments else "run_driver" if shim.is_recorded else "run_unrecorded"} "$@" ;;'
        for shim in _SHIMS
    )
    return _read_script("shim.sh").replace("@CASES@", "\n".join(cases))


def parse_trace(records: str, root: str) -> Trace:
    """Paths inside `root` become relative to it. Calls by configuration checks are omitted."""
    trace = Trace()
    for status, directory, detail, argv in _split_records(records):
        shim = _find_shim(argv[0])
        if not shim or PROBE_PATTERN.search(f"{directory.removeprefix(root)} {' '.join(argv[1:])}"):
            continue
        call = Invocation(argv=argv, directory=directory, status=status, kind="driver")
        if not shim.parse_arguments:
            if not any(map(_QUERY_OPTION.fullmatch, argv[1:])):
                trace.driver_calls.append(DriverCall(call, detail))
        elif (command := shim.parse_arguments(argv)).inputs and (status or command.writes_output):
            paths = (posixpath.normpath(posixpath.join(directory, path)) for path in (command.output, *command.inputs))
            output, *inputs = (path.removeprefix(f"{root}/") for path in paths)
            call = call.replace(kind=command.kind, inputs=tuple(inputs), output=output, stderr=detail)
            trace.compiler_calls.append(call)
    return trace


def _read_script(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


@cache
def _find_shim(program: str) -> Shim | None:
    return next((shim for shim in _SHIMS if any(fnmatch.fnmatchcase(program, glob) for glob in shim.globs)), None)


def _split_records(records: str) -> Iterator[tuple[int, str, str, tuple[str, ...]]]:
    fields = iter(records.split("\0"))
    for status, directory, detail, count in zip(fields, fields, fields, fields, strict=False):
        if not (status.isdecimal() and count.isdecimal() and (argv := tuple(islice(fields, int(count))))):
            return  # a killed build left an incomplete record
        yield int(status), directory, detail, argv
