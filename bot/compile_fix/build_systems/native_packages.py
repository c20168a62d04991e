"""The package managers of C and C++. They install dependencies for another build system."""

import json
import re
from collections.abc import Iterator
from shlex import quote

from compile_fix.analysis.dependencies import Dependency, ScriptRunner
from compile_fix.build_systems.package_manager import PackageManager, find_first_path

# All ports install into one include directory, so the headers in the file list of port $1 are copied out of it.
_VCPKG_SCRIPT = """
list=$(find . .. -maxdepth 7 -path "*/vcpkg/info/$1_*.list" -print -quit) && cd "${list%/vcpkg/info/*}" || exit
copy=$(mktemp -d)
grep -h '^[^/]*/include/.*[^/]$' vcpkg/info/"$1"_*.list | tar -chT - | tar -xC "$copy" --strip-components=2
echo "$copy"
"""


class Vcpkg(PackageManager):
    name = display_name = "vcpkg"
    manifest_globs = ("vcpkg.json", "vcpkg-configuration.json")
    downloads_in_job = True

    def read_versions(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        """The baseline is a commit of the registry, and selects the version of every other package."""
        document = json.loads(text)
        if baseline := document.get("builtin-baseline") or document.get("default-registry", {}).get("baseline"):
            yield "vcpkg-baseline", baseline[:12]
        items = (*document.get("dependencies", ()), *document.get("overrides", ()))
        for item in ({"name": item} if isinstance(item, str) else item for item in items):
            yield item["name"], next((value for key, value in item.items() if key.startswith("version")), "")

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        return find_first_path(run_script, f'"$(set -- {quote(dependency.name)}{_VCPKG_SCRIPT})"')


class Conan(PackageManager):
    name = "conan"
    display_name = "Conan"
    manifest_globs = ("conanfile.txt", "conanfile.py")
    lockfile_globs = ("conan.lock",)
    downloads_in_job = True

    def read_versions(self, name: str, text: str) -> Iterator[tuple[str, str]]:
        """Read references such as `fmt/11.0.2`, `fmt/[>=10 <12]` and `fmt/11.0.2@user/channel#revision`."""
        yield from re.findall(r"""(?m)(?:^[ \t]*|["'])([a-z][\w+.-]*)/(\d[\w+.-]*|\[[^\]\n]+\])""", text)

    def find_dependency_source(self, dependency: Dependency, run_script: ScriptRunner) -> str | None:
        """`conan list` prints the highest version last, and each binary package as "name/version#revision:id"."""
        pattern = quote(f"{dependency.name}/{dependency.version}#latest:*")
        reference = f"conan list {pattern} --format=compact | grep -oE '[^ ]+:[0-9a-f]{{40}}' | tail -n 1"
        return find_first_path(run_script, f'"$(conan cache path "$({reference})")"/include')
