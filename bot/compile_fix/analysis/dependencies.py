"""The values that build systems use to describe dependencies."""

from collections.abc import Callable
from typing import NamedTuple

from compile_fix.records import Step

type ScriptRunner = Callable[[str], str]  # runs a script in a manifest's directory in the sandbox; returns its output


class Dependency(NamedTuple):
    name: str
    version: str  # exact in a lockfile; a manifest may give a range, or "" for none


class LockfileUpdate(NamedTuple):
    step: Step
    output_globs: tuple[str, ...]  # `fnmatch` patterns, relative to `step.directory`, for the files that it may write


class Formatter(NamedTuple):
    check_pattern: str  # a regular expression for the script or the output of a job check that runs this formatter
    suffixes: tuple[str, ...]  # of the files that it formats
    command: str  # rewrites the files whose paths are appended to it
    write_option: str = ""  # replaces an option such as `--check` in the job's own command


class InstalledPackage(NamedTuple):
    name: str
    version: str
    paths: tuple[str, ...]  # the absolute sandbox paths of its files, directories or archives


class ApiDump(NamedTuple):
    """A script that prints the public declarations of a compiled package, as the source file `file_name`."""

    file_name: str
    script: str
