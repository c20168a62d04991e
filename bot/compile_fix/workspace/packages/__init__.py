"""Installs the distribution packages that a build lacks, without a model."""

import re
from collections.abc import Sequence
from itertools import islice
from shlex import join

from compile_fix import log
from compile_fix.records import Build
from compile_fix.registry import FILE_TYPES
from compile_fix.source.tree import Tree
from compile_fix.workspace import Workspace
from compile_fix.workspace.packages.missing_dependencies import (
    MissingDependency,
    infer_missing_dependencies,
    parse_missing_dependencies,
)
from compile_fix.workspace.packages.package_overrides import find_package_override
from compile_fix.workspace.packages.providers import (
    get_archive_check_command,
    get_check_command,
    list_mentioned_packages,
    rank_packages,
)

MAX_DEPENDENCIES = 12
MAX_LOG_CHARACTERS = 400_000

_catalogs: dict[str, dict[str, str]] = {}  # by toolchain
_READ_PACKAGE_SCRIPT = r"""cd "$(mktemp -d)"
read_package() {
  [ -f "$1"_*.deb ] || apt-get download -qq "$1" >/dev/null 2>&1
  dpkg-deb --fsys-tarfile "$1"_*.deb
}"""


def install_missing_packages(workspace: Workspace, build: Build) -> list[str]:
    """Find, install and verify packages for the dependencies that `build` lacks. Return the added packages."""
    if workspace.recipe.environment.kind == "host":
        return []
    added = _install_providers(workspace, _find_providers(workspace, find_missing_dependencies(workspace.tree, build)))
    if not added and not any(error.tool in ("compiler", "linker") for error in build.diagnostics):
        guesses = infer_missing_dependencies(build.log[-MAX_LOG_CHARACTERS:])
        added = _install_providers(workspace, _find_providers(workspace, guesses, first_only=True))
    return added


def find_documented_packages(workspace: Workspace) -> list[str]:
    """Return the library packages that the repository's documents install, that apt has and the recipe lacks."""
    libraries = [name for name in list_mentioned_packages(workspace.tree) if name.endswith("-dev")]
    if workspace.recipe.environment.kind == "host" or not libraries:
        return []
    known = _load_catalog(workspace)
    return [name for name in libraries if name in known and name not in workspace.recipe.packages][:MAX_DEPENDENCIES]


def find_missing_dependencies(tree: Tree, build: Build) -> list[MissingDependency]:
    """Return the dependencies that `build` reports missing, except the project's own headers and scripts."""
    dependencies = parse_missing_dependencies(build.log[-MAX_LOG_CHARACTERS:])
    return list(islice((item for item in dependencies if not _is_in_project(tree, item)), MAX_DEPENDENCIES))


def _is_in_project(tree: Tree, dependency: MissingDependency) -> bool:
    """Whether the source holds the file, or one of its build files makes it."""
    if dependency.kind not in ("header", "program"):
        return False
    if tree.find_by_path_suffix(dependency.name) or tree.find_by_path_suffix(f"{dependency.name}.in"):
        return True
    name = rf"([^ ]*/)?{re.sub(r'[.+]', '.', dependency.name)}"
    target = rf"^([^#:=[:cntrl:]]* )?{name}( [^:=]*)?:([^=]|$)"
    output = rf"(OUTPUT|configure_file|output *:|AC_CONFIG_[A-Z]+).*[ '\"[]{name}|> *{name}( |$)"
    is_header = dependency.kind == "header"
    return is_header and bool(tree.search_lines(f"{target}|{output}", globs=FILE_TYPES.manifest_globs))


def format_install_command(packages: Sequence[str]) -> str:
    return f"sudo apt-get install -y {join(packages)}"


def _install_providers(workspace: Workspace, providers: dict[MissingDependency, str]) -> list[str]:
    """Install all `providers` together, or else one by one, so that a wrong package does not block the others."""
    packages = [name for name in dict.fromkeys(providers.values()) if name not in workspace.recipe.packages]
    if not packages:
        return []
    log.info("the build lacks", dependencies=", ".join(map(str, providers)))
    if workspace.install_packages(packages, " && ".join(map(get_check_command, providers))).ok:
        return packages
    singles = [{dependency: package} for dependency, package in providers.items()] if len(providers) > 1 else []
    return [package for single in singles for package in _install_providers(workspace, single)]


def _find_providers(
    workspace: Workspace, dependencies: Sequence[MissingDependency], *, first_only: bool = False
) -> dict[MissingDependency, str]:
    """Return a package for each unmet dependency. Candidate packages are inspected, not installed."""
    # A free-text name can match an unrelated file, so only the other kinds count as already met.
    checked = (item for item in dependencies if item.kind != "package")
    met = {item for item in checked if workspace.run_script(get_check_command(item)).ok}
    unmet = [item for item in dependencies if item not in met]
    found = {dependency: package for dependency in unmet if (package := find_package_override(dependency))}
    if unknown := [dependency for dependency in unmet if dependency not in found]:
        hints = list_mentioned_packages(workspace.tree)
        # If a dependency is still missing after its package was installed, the next candidate is tried.
        catalog = _load_catalog(workspace)
        untried = {name: summary for name, summary in catalog.items() if name not in workspace.recipe.packages}
        searches = (_get_search_command(item, rank_packages(item, untried, hints)) for item in unknown)
        output = workspace.sandboxes.run_apt_script("\n".join([_READ_PACKAGE_SCRIPT, *searches])).output
        chosen = dict(re.findall(r"^provides: (.+) = (\S+)$", output, re.MULTILINE))
        found |= {dependency: chosen[str(dependency)] for dependency in unknown if str(dependency) in chosen}
    fresh = [item for item in unmet if item in found and found[item] not in workspace.recipe.packages]
    return {dependency: found[dependency] for dependency in fresh[: 1 if first_only else None]}


def _load_catalog(workspace: Workspace) -> dict[str, str]:
    """The summary of each package in apt's lists."""
    if not _catalogs.get(workspace.toolchain):
        output = workspace.sandboxes.run_apt_script("apt-cache search .").output
        _catalogs[workspace.toolchain] = dict(re.findall(r"^([a-z0-9][a-z0-9+.-]+) - (.*)$", output, re.MULTILINE))
    return _catalogs[workspace.toolchain]


def _get_search_command(dependency: MissingDependency, packages: Sequence[str]) -> str:
    found = f'dpkg -L "$package" >/dev/null 2>&1 || echo "provides: {dependency} = $package"; break'
    check = get_archive_check_command(dependency)
    return f'for package in {join(packages)}; do if read_package "$package" | {check}; then {found}; fi; done'
