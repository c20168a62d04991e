"""Finds the target in the build files that produced a link command."""

import posixpath
import re

from compile_fix.analysis.fix_context import FixContext
from compile_fix.build_systems.autotools.targets import AutomakeTarget, runs_automake
from compile_fix.build_systems.cmake import targets as cmake
from compile_fix.build_systems.make import targets as make
from compile_fix.build_systems.meson import targets as meson
from compile_fix.build_systems.statements import Statement, TargetEditor
from compile_fix.records import Invocation

_MAKEFILE = re.compile(r"(?:^|/)(?:GNUm|[Mm])akefile(?:\.\w+)?$|\.(?:mk|mak|am)$")


def find_target(context: FixContext, invocation: Invocation) -> TargetEditor | None:
    """Identify the target by the directory of its object files, or else by the makefile in the working directory."""
    paths = " ".join([invocation.output, *invocation.inputs])
    if match := cmake.OBJECT_DIRECTORY.search(paths):
        return cmake.CMakeTarget(context.tree, match[1])
    if match := meson.OBJECT_DIRECTORY.search(paths):
        return meson.MesonTarget(context.tree, match[1])
    directory = posixpath.relpath(invocation.directory, context.workspace.root)
    if not (file := _find_makefile(context, directory)):
        return None
    if file.endswith(".am"):
        return AutomakeTarget(context, invocation, file)
    return make.MakeTarget(context, invocation, file, directory)


def list_all_statements(context: FixContext) -> list[Statement]:
    """Return the statements of all build files, except the templates that the build regenerates."""
    tree = context.tree
    inputs = tree.find_by_path_suffix("Makefile.am") if runs_automake(context) else []
    regenerated = {file.removesuffix(".am") + ".in" for file in inputs}
    makefiles = [file for file in tree.files if _MAKEFILE.search(file) and file not in regenerated]
    rules = [statement for file in makefiles for statement in make.parse_statements(file, tree.read_bytes(file))]
    return [*cmake.read_statements(tree), *meson.read_statements(tree), *rules]


def _find_makefile(context: FixContext, directory: str) -> str | None:
    """A build tree mirrors the source tree, so remove leading components of `directory` until a makefile exists."""
    commands = " ".join(context.workspace.recipe.commands)
    names = [*re.findall(r"make\b[^;&|\n]* -f *(\S+)", commands), "Makefile.am", "Makefile.in", *make.MAKEFILE_NAMES]
    parts = directory.split("/")
    paths = (posixpath.join(*parts[index:], name) for index in range(len(parts) + 1) for name in names)
    return next(filter(context.tree.exists, map(posixpath.normpath, paths)), None)
