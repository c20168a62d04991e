"""Finds imported packages in GOPATH mode, where no manifest selects them."""

import re
from collections.abc import Iterable, Iterator

from compile_fix.analysis.dependencies import InstalledPackage
from compile_fix.analysis.fix_context import BuildWorkspace
from compile_fix.analysis.parsed_file import ParsedFile

_LIST_SCRIPT = """[ -n "$(go env GOMOD)" ] || for root in $(go env GOPATH | tr : ' '); do
    find "$root/src" -name '*.go' -printf '%h\\n' 2>/dev/null | sort -u
done"""


def find_packages(files: Iterable[ParsedFile], workspace: BuildWorkspace) -> Iterator[InstalledPackage]:
    """An import path that no longer exists selects the most similar installed one with the same package name."""
    output = workspace.run_script(_LIST_SCRIPT).output
    directories = {match[1]: match[0] for match in re.finditer(r"(?m)^/.*?/src/(.+)$", output)}
    modules = dict.fromkeys(item.module for file in files for item in file.imports if re.match(r"\w+\.", item.module))
    for module in sorted(modules, key=lambda module: module in directories):
        words = _split_path(module)
        candidates = [module] if module in directories else [n for n in directories if _split_path(n)[-1] == words[-1]]
        if name := min(candidates, key=lambda name: len({*words} ^ {*_split_path(name)}), default=None):
            yield InstalledPackage(name, "", (directories[name],))


def _split_path(module: str) -> list[str]:
    return re.split(r"\W+", re.sub(r"[/.]v\d+\b", "", module))
