"""The values that plugins use to detect build steps and to adjust them after a failure."""

import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from enum import IntEnum, auto
from pathlib import PurePosixPath
from shlex import quote

from compile_fix.records import Build, Step
from compile_fix.source.tree import Tree

PARALLEL_JOBS_OPTION = '-j"$(nproc)"'

type Steps = tuple[Step, ...]


@dataclass(frozen=True)
class DetectedBuild:
    tool: str  # `BuildSystem.name`
    directory: str
    commands: tuple[str, ...]  # run in `directory`
    is_script: bool = False  # a script of the project, which may build any part of it

    @property
    def scripts(self) -> list[str]:
        """The commands for running from the source root."""
        if self.directory == ".":
            return list(self.commands)
        return [f"(cd {quote(f'./{self.directory}')} && {command})" for command in self.commands]


@dataclass(frozen=True)
class SourceDirectory:
    tree: Tree
    path: PurePosixPath
    names: Set[str]  # of its files and subdirectories

    @classmethod
    def from_tree(cls, tree: Tree, path: str) -> SourceDirectory:
        files = (file for file in map(PurePosixPath, tree.files) if file.parent.is_relative_to(path))
        return cls(tree, PurePosixPath(path), {file.relative_to(path).parts[0] for file in files})

    @property
    def output_directory(self) -> str:
        """An unused name for a build directory."""
        return next(name for name in ("build", "_build", "_build_") if name not in self.names)

    def find_first(self, *names: str) -> str | None:
        return next((name for name in names if name in self.names), None)

    def read_text(self, name: str) -> str:
        """Return "" if `name` does not exist."""
        path = self.tree.resolve_path(str(self.path / name))
        return self.tree.read_text(path) if path else ""

    def format_script_call(self, script: str, assignments: str = "") -> str:
        """Archives and checkouts made on Windows lose the executable bit, so it is restored if necessary."""
        file = self.tree.get_file(str(self.path / script))
        return f"{'' if file and file.executable else f'chmod +x {script} && '}{assignments}./{script}"

    def create_build(self, tool: str, *commands: str, is_script: bool = False) -> DetectedBuild:
        return DetectedBuild(tool, str(self.path), commands, is_script)


class WorkaroundImpact(IntEnum):
    SAME_TARGETS = auto()
    FEWER_TARGETS = auto()
    IGNORED_FAILURES = auto()


@dataclass(frozen=True)
class Workaround:
    """A change to the steps of a failed build. Workarounds with an equal `note` are applied together."""

    note: str  # for the report
    edit_steps: Callable[[Tree, Steps, Build], Steps]  # returns the steps unchanged if it does not apply
    impact: WorkaroundImpact = WorkaroundImpact.SAME_TARGETS  # the lowest is tried first


def replace_in_scripts(steps: Sequence[Step], pattern: str, replacement: str) -> Steps:
    return tuple(step.replace(script=re.sub(pattern, replacement, step.script)) for step in steps)
