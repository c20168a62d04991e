"""Reads the package versions in the manifests and lockfiles of npm, pnpm and Yarn."""

import json
import re
from collections.abc import Iterator

_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
# A key of `packages`, as in `'@scope/name@1.0.0':`. Before version 9 it starts with "/", and before 6 "/" replaces "@".
_PNPM_PACKAGE_PATTERN = re.compile(r"^  '?/?((?:@[^/\s]+/)?[^@/\s']+)[@/](\d[^(_:'\s]*)", re.MULTILINE)
_YARN_PACKAGE_PATTERN = re.compile(r'^"?(@?[^@\s"]+)@.*:\r?\n  version:? "?([^"\s]+)', re.MULTILINE)


def read_versions(name: str, text: str) -> Iterator[tuple[str, str]]:
    if name == "pnpm-lock.yaml":
        yield from _PNPM_PACKAGE_PATTERN.findall(text)
    elif name == "yarn.lock":
        yield from _YARN_PACKAGE_PATTERN.findall(text)
    elif name == "package.json":
        document = json.loads(text)
        yield from (item for section in _SECTIONS for item in document.get(section, {}).items())
    else:
        document = json.loads(text)
        for path, package in (document.get("packages") or document["dependencies"]).items():  # version 1 has no paths
            if "version" in package and ("node_modules/" in path or "packages" not in document):
                yield path.rpartition("node_modules/")[2], package["version"]
