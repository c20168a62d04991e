"""Parses the missing dependencies of a failed build from its log."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compile_fix.build_traits import DEPENDENCY_NAME, DEPENDENCY_PATH, DependencyKind, DependencyPatterns
from compile_fix.registry import BUILD_TRAITS


class MissingDependency(NamedTuple):
    kind: DependencyKind
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


_MISSING_PATTERNS: DependencyPatterns = (
    *(pattern for traits in BUILD_TRAITS for pattern in traits.missing_dependency_patterns),
    ("program", rf"(?:^|: )(?:/usr)?(?:/local)?(?:/s?bin/)?{DEPENDENCY_NAME}: (?:command )?not found"),
    ("program", rf"env: \W?{DEPENDENCY_NAME}\W?: No such file"),
    ("Python module", r"ModuleNotFoundError: No module named '(\w+)"),
    ("Perl module", rf"Can't locate {DEPENDENCY_PATH}\.pm in @INC"),
)
_FAILED_CHECK_PATTERNS = tuple(pattern for traits in BUILD_TRAITS for pattern in traits.failed_check_patterns)
_CONFIGURATION_ERROR = re.compile(
    r"(?im)^(?:configure: error:|CMake Error.*\n|.*\berror:|.*:\d+: \*\*\*|\W*error\b).*(?:\n[ *].*){0,3}"
)
_FILLER = r"(?:(?:the|a|an|any|working|usable|suitable|required|GNU|library|package|program|dev\w*|headers?|files?) )*"
_PROSE = (
    rf"\b(?:find|locate|detect|requires?|dependencies?|install|missing|no|without):? {_FILLER}['\"`]?{DEPENDENCY_PATH}",
    rf"{DEPENDENCY_PATH}['\"`]?(?: [>=]+ \S+)? {_FILLER}(?:(?:is|are|was|were|could) )?"
    r"(?:not (?:be )?(?:found|installed|available|present)|required|missing|needed)",
    r"\b(lib(?!rar)[\w+-]+)",
)
_COMMON = re.compile(
    r"(?i)such|rule|to|of|or|and|is|are|was|not|it|for|in|but|you|your|this|file|files|error|version|support|input|the|an?"
    r"|packages?|librar(y|ies)|headers?|development|required|separator|endif|source|target|argument|command|\d.*|.*[./].*"
)


def parse_missing_dependencies(log: str) -> list[MissingDependency]:
    """Return the dependencies that a tool reports missing."""
    return list(dict.fromkeys(_match_dependencies(_MISSING_PATTERNS, log)))


def infer_missing_dependencies(log: str) -> list[MissingDependency]:
    """Return the dependencies that a free-text configuration error may refer to, the most likely first."""
    error_match = _CONFIGURATION_ERROR.search(log)
    if not error_match:
        return []
    error_text = error_match[0][:1000]
    words = [match[1].rstrip(".") for pattern in _PROSE for match in re.finditer(pattern, error_text, re.IGNORECASE)]
    headers = [MissingDependency("header", name) for name in re.findall(r"\w[\w+/-]*\.h\b", error_text)]
    named = [MissingDependency("package", word) for word in words if not _COMMON.fullmatch(word)]
    lines = log[: error_match.start()].splitlines()[-30:]
    checked = [item for line in reversed(lines) for item in _match_dependencies(_FAILED_CHECK_PATTERNS, line)]
    related = [item for item in checked if any(stem in error_text.lower() for stem in list_name_stems(item))]
    just_before = _match_dependencies(_FAILED_CHECK_PATTERNS, "".join(lines[-1:]))
    return list(dict.fromkeys([*headers, *related, *named, *just_before]))


def list_name_stems(dependency: MissingDependency) -> list[str]:
    """Return the likely stems of the name of a package for `dependency`, the most exact first."""
    name = re.sub(r"\.(h|hh|hpp|hxx)$|-config$|^a[cm]_(path_|prog_|check_)?", "", dependency.name.lower())
    name = name.replace("_", "-")
    parts = [part.removeprefix("lib") for part in name.split("/") if part not in ("sys", "linux", "extensions")]
    bare = [re.sub(r"[-.+]*\d[\d.]*$", "", part) for part in parts]
    heads = [part.partition("-")[0] for part in bare]
    whole = re.sub(r"^([a-z]+)(\d*)-\1-", r"\1\2-", "-".join(parts))  # as SDL2/SDL_image.h repeats its directory
    return [stem for stem in dict.fromkeys([whole, *parts, *bare, *heads]) if len(stem) > 1]


def _match_dependencies(patterns: DependencyPatterns, text: str) -> Iterator[MissingDependency]:
    for kind, pattern in patterns:
        yield from (MissingDependency(kind, name) for name in re.findall(pattern, text, re.MULTILINE))
