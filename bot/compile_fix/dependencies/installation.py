"""Installs other versions of a project's dependencies, and locates them in the sandbox."""

import posixpath
import shlex
from collections.abc import Iterable, Sequence

from compile_fix.analysis.build_steps import SourceDirectory
from compile_fix.analysis.dependencies import Dependency, InstalledPackage
from compile_fix.dependencies.versions import find_declaring_system
from compile_fix.records import Step, VersionChange
from compile_fix.registry import FILE_TYPES
from compile_fix.workspace import Workspace

TIMEOUT_SECONDS = 300  # for one step
JOB_STEP_TIMEOUT_SECONDS = 60  # a step downloads first, and its compilation is not needed
_VERSION_SCRIPT = "dpkg-query -Wf '${source:Upstream-Version}' \"$(dpkg-query -S \"$1\" | sed 's/[:,].*//')\""
_CLONE_SCRIPT = """copy=$(mktemp -d)
git clone -qn --filter=blob:none -- "$(git config -f .gitmodules "submodule.$1.url")" "$copy" &&
    git -C "$copy" checkout -q "$2" && echo "$copy"
"""


def install_dependencies(workspace: Workspace, paths: Iterable[str], job_steps: Sequence[Step]) -> str:
    """Install what the manifests and lockfiles at `paths` declare. Return the output of a failed step, or ""."""
    projects = dict.fromkeys((posixpath.dirname(path) or ".", FILE_TYPES.find_package_manager(path)) for path in paths)
    for directory, system in projects:
        source_directory = SourceDirectory.from_tree(workspace.tree, directory)
        for step in system.list_install_steps(source_directory, job_steps) if system else ():
            if not (result := workspace.run_like_build(step, TIMEOUT_SECONDS)).ok:
                return f"{result.output}\n{result.termination_reason}"
    return ""


def locate_package(workspace: Workspace, manifest_path: str, dependency: Dependency) -> InstalledPackage | None:
    system, directory = find_declaring_system(manifest_path), posixpath.dirname(manifest_path) or "."
    if not system:  # only a submodule has none
        return InstalledPackage(*dependency, (f"{workspace.root}/{dependency.name}",))
    location = system.find_dependency_source(
        dependency, lambda script: workspace.run_script(script, directory=directory).output
    )
    return add_installed_version(workspace, InstalledPackage(*dependency, (location,))) if location else None


def add_installed_version(workspace: Workspace, package: InstalledPackage) -> InstalledPackage:
    """A distribution installs its own version of a library, whichever one a manifest declares."""
    if not package.paths[0].startswith("/usr/share/"):
        return package
    result = workspace.run_script(f"set -- {shlex.quote(package.paths[0])}\n{_VERSION_SCRIPT}")
    return package._replace(version=result.output) if result.ok else package


def locate_old_package(workspace: Workspace, upgrade: VersionChange) -> InstalledPackage | None:
    """Return the old version of `upgrade`, downloading it if necessary. `workspace` has the old manifests."""
    dependency = Dependency(upgrade.name, upgrade.old)
    if not (system := find_declaring_system(upgrade.file)):
        result = workspace.run_script(f"set -- {shlex.join(dependency)}\n{_CLONE_SCRIPT}")
        return InstalledPackage(*dependency, (result.output.split()[-1],)) if result.ok else None
    package = None if system.downloads_in_job else locate_package(workspace, upgrade.file, dependency)
    if package or (workspace.recipe.environment.kind == "host" and not system.downloads_in_job):
        return package
    for step in workspace.recipe.steps:
        if step.phase == "build" or (step.phase == "setup" and f"{system.name} install" in step.script):
            result = workspace.run_step(step, JOB_STEP_TIMEOUT_SECONDS)
            if (package := locate_package(workspace, upgrade.file, dependency)) or not result.ok:
                return package
    return None
