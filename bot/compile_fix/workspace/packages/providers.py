"""Ranks the Debian or Ubuntu packages that may provide a dependency, and verifies them by their files."""

import re
from collections.abc import Collection, Mapping, Sequence
from heapq import nlargest
from itertools import product
from shlex import quote

from compile_fix.source.tree import Tree
from compile_fix.workspace.packages.missing_dependencies import MissingDependency, list_name_stems

MAX_CANDIDATES = 6

_ARCH = r"([^/]+-linux-[^/]+/)?"
_FILES = {
    "header": rf"^/usr/include/{_ARCH}NAME$",
    "library": rf"^/usr/lib/{_ARCH}libNAME\.(so|a)$",
    "pkg-config module": r"/pkgconfig/NAME\.pc$",
    "program": r"^(/usr)?/s?bin/NAME$",
    "Python module": r"/dist-packages/NAME(\.py|/|$)",
    "Perl module": r"/perl.*/NAME\.pm$",
    "package": rf"^/usr/(include|bin|lib|share)/{_ARCH}((pkgconfig|cmake|doc)/)?(lib)?NAME[-.0-9]*(\.(pc|so|a|h)|/|$)",
}
# What the package for each kind of dependency is called, where that is not "...-dev".
_USUAL = {"program": r"^(?!lib|python3-)|-(bin|tools|utils)$", "Python module": "^python3-", "Perl module": "-perl$"}
# Other languages' libraries, and other platforms' builds.
_NOISE = re.compile(r"^(librust-|golang-|libghc-|node-|r-cran-|lib(32|x32|64))|-(cross|doc|dbg)$|ocaml|mingw")
_INSTALLS = r"apt(-get)? .*install|[a-z0-9]-dev\b"
_INSTALL_GUIDE_GLOBS = (
    ":(icase)*readme*",
    ":(icase)*install*",
    ":(icase)*build*.*",
    ":(icase)*compiling*",
    "*.yml",
    "*.yaml",
    "*Dockerfile*",
    "*.sh",
    "debian/control",
)


def get_archive_check_command(dependency: MissingDependency) -> str:
    """A command that succeeds if the tar stream of a package, on its input, would meet the dependency."""
    if dependency.kind == "m4 macro":
        return f"tar -xO --wildcards '*/aclocal/*' | grep -qw {dependency.name}"
    return f"tar -t | cut -c2- | {_get_path_check_command(dependency)}"


def _get_path_check_command(dependency: MissingDependency) -> str:
    """A command that succeeds if a path on its input is a file that would meet the dependency."""
    pattern = _FILES[dependency.kind].replace("NAME", re.sub(r"[.+]", r"[\g<0>]", dependency.name))
    return f"grep -qE{'i' * (dependency.kind == 'package')} {quote(pattern)}"


def get_check_command(dependency: MissingDependency) -> str:
    """A command that succeeds if the dependency is met on the system where it runs."""
    if dependency.kind == "m4 macro":
        return f"grep -rqw {dependency.name} /usr/share/aclocal*"
    if dependency.kind == "program":
        return f"command -v {dependency.name} >/dev/null"
    roots = "/usr/include" if dependency.kind == "header" else "/usr/include /usr/lib /usr/share /usr/bin"
    return f"find {roots} -maxdepth 7 2>/dev/null | {_get_path_check_command(dependency)}"


def list_mentioned_packages(tree: Tree) -> list[str]:
    """Words that may be packages: what the repository's docs, workflows and container files install."""
    words = []
    for match in tree.search_lines(_INSTALLS, globs=_INSTALL_GUIDE_GLOBS):
        installed = re.search(r"apt(?:-get)? .*?install(.*)", match.text)
        words += re.findall(
            r"(?<![\w-])[a-z][a-z0-9+.-]*" + (r"\w" if installed else r"-dev\b"),
            installed[1] if installed else match.text,
        )
    return list(dict.fromkeys(words))


def rank_packages(dependency: MissingDependency, catalog: Mapping[str, str], hints: Collection[str]) -> list[str]:
    """The packages most likely to meet the dependency, by apt's names and summaries, and by the repository's hints."""
    words = list_name_stems(dependency)
    named = re.compile(rf"\b(lib)?({'|'.join(map(re.escape, words)) or '$^'})\b", re.IGNORECASE)
    kind = "header" if dependency.name.endswith("-config") else dependency.kind
    usual = re.compile(_USUAL.get(kind, "-(dev|headers)$"))

    scores = {}
    for package, summary in catalog.items():
        if (usual.search(package) or package in words) and not _NOISE.search(package):
            score = _score_similarity(package, words) + 0.25 * bool(named.search(summary)) + 0.4 * (package in hints)
            scores[package] = score + 0.1 * bool(usual.search(package)) - len(package) / 1000
    return [package for package in nlargest(MAX_CANDIDATES, scores, scores.__getitem__) if scores[package] > 0.3]


def _score_similarity(package: str, words: Sequence[str]) -> float:
    """From 0 to 1. Earlier words count for more, and so does a match that includes the version."""
    core = package.removeprefix("lib").removeprefix("python3-").removesuffix("-dev").removesuffix("-perl")
    spellings = (core, re.sub(r"[-.]?\d[\d.-]*g?$|-headers$", "", core))
    pairs = product(*(enumerate(name.replace("-", "") for name in names) for names in (spellings, words)))
    return max(
        (
            min(len(word), len(name)) / max(len(word), len(name)) - unversioned / 10 - rank / 25
            for (unversioned, name), (rank, word) in pairs
            if word in name or (name in word and len(name) > 1)
        ),
        default=0,
    )
