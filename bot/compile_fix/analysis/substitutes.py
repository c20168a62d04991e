"""The values with which a language describes Linux tools that can show an error of Windows or macOS."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from compile_fix.records import Build, Diagnostic, Recipe
from compile_fix.source.tree import Tree

type Platform = Literal["Windows", "macOS"]


def find_platform(runner: str) -> Platform | None:
    """Return the platform that the labels or the image name in `runner` mean, or None for Linux."""
    if re.search(r"(?i)\bwin", runner):
        return "Windows"
    return "macOS" if re.search(r"(?i)\bmac(?!hine)|osx", runner) else None


@dataclass(frozen=True)
class Substitute:
    name: str  # for the report
    script: str  # runs after the Linux build, and fails if the source has errors for the platform
    directory: str = "."
    packages: tuple[str, ...] = ()
    setup_script: str = ""


@dataclass(frozen=True)
class PlatformFailure:
    """CI's `errors` on `platform`, and the Linux `recipe` whose `build` of the same `tree` passes."""

    platform: Platform
    errors: tuple[Diagnostic, ...]
    tree: Tree
    recipe: Recipe
    build: Build

    def find_manifest_directory(self, name: str) -> str:
        """Return the nearest directory above the first error that has a file called `name`."""
        directories = PurePosixPath(self.errors[0].file).parents
        return next((str(directory) for directory in directories if self.tree.exists(str(directory / name))), ".")

    def find_options(self, pattern: str) -> str:
        """Return the distinct matches of `pattern` in the recipe's build steps, each preceded by a space."""
        matches = re.finditer(rf"(?<= )(?:{pattern})(?![\w-])", "\n".join(self.recipe.commands))
        return "".join(dict.fromkeys(f" {match[0]}" for match in matches))
