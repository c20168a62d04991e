"""Finds the distribution packages whose headers a source file includes."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from compile_fix.analysis.dependencies import InstalledPackage
from compile_fix.analysis.fix_context import BuildWorkspace
from compile_fix.languages.c.fixers.support.compiler import get_compiler_command
from compile_fix.records import Build, DiagnosticKind

MAX_PATHS = 4  # for one package
_TOOLCHAIN_PACKAGE = re.compile(r"libc\d|linux-libc|libstdc\+\+|libc\+\+|libgcc|libclang|libcrypt-")
# Prints "name version path" for the package that owns each argument.
_OWNER_SCRIPT = """
dpkg-query -S "$@" 2>/dev/null | sed -E 's/^([^:, ]+).*: /\\1 /' | sort -su -k1,1 | while read -r name _; do
    version=$(dpkg-query -W -f '${source:Upstream-Version}' "$name")
    dpkg-query -L "$name" | grep -E '^/usr/include/([^/]+-linux-[^/]+/)?[^/]+$' | grep -v -- '-linux-[^/]*$' |
        sed "s|^|$name $version |"
done
"""


def find_packages(paths: Sequence[str], build: Build, workspace: BuildWorkspace) -> Iterator[InstalledPackage]:
    """A header that no longer exists selects the packages with a similar header, such as its next major version."""
    missing_names = (error.symbol for error in build.diagnostics if error.kind is DiagnosticKind.UNRESOLVED_IMPORT)
    patterns = [f"/usr/include/{shlex.quote(posixpath.splitext(name)[0][:4])}*" for name in missing_names if name]
    headers = [header for path in paths[:2] for header in _list_headers(path, build, workspace)]
    if not (arguments := [*map(shlex.quote, dict.fromkeys(headers)), *patterns]):
        return
    paths_by_package: dict[tuple[str, str], list[str]] = {}
    output = workspace.run_script(f"set -- {' '.join(arguments)}\n{_OWNER_SCRIPT}").output
    for name, version, path in re.findall(r"(?m)^(\S+) (\S+) (/.*)$", output):
        if not _TOOLCHAIN_PACKAGE.match(name):
            paths_by_package.setdefault((name, version), []).append(path)
    text = " ".join(error.text for error in build.diagnostics).lower()
    packages = (InstalledPackage(*key, tuple(paths[:MAX_PATHS])) for key, paths in paths_by_package.items())
    yield from sorted(packages, key=lambda package: -text.count(package.name.removeprefix("lib")[:2]))


def _list_headers(path: str, build: Build, workspace: BuildWorkspace) -> list[str]:
    call = next((call for call in build.invocations if call.status and path in call.inputs), None)
    if not call:
        return []
    command = shlex.join([*get_compiler_command(call), "-M", "-MG", f"{workspace.root}/{path}"])
    return re.findall(r"/usr/include/\S+", workspace.run_script(command, directory=call.directory).output)
