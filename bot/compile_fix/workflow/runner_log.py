"""What a job's log records about the actions and the toolchains that the runner used."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

_DOWNLOAD_PATTERN = re.compile(
    r"Download (?:action repository|immutable action package) '([\w./-]+@[^'\n]+)'"
    r"(?: \(SHA:|(?:.*\n){3}.*Source commit SHA: )([0-9a-f]{40})"
)
_VERSION_PATTERNS = (
    re.compile(r"/(?:hostedtoolcache|__t)/([A-Za-z]+)[\w-]*/(\d[\w.+-]*)/"),
    re.compile(r"^(?:\S+Z )?(go) version go(\d[\w.]*)", re.MULTILINE),
    re.compile(r"^(?:\S+Z )?(node): v(\d[\w.-]*)", re.MULTILINE),
    re.compile(r"^(?:\S+Z )?(rustc) (\d[\w.-]*) \(", re.MULTILINE),
)


@dataclass(frozen=True)
class RunnerLog:
    text: str = ""

    def find_action_commit(self, uses: str) -> str:
        """Return the commit that the runner downloaded for a step's `uses`, or "" if the log names none."""
        return self._action_commits.get(_normalize_reference(uses), "")

    def compare_tool_versions(self, sandbox_versions: Mapping[str, list[str]]) -> Iterator[str]:
        """Yield, for each tool in `sandbox_versions`, a sentence that compares its version with the log's."""
        ci_versions = parse_tool_versions(self.text) if sandbox_versions else {}
        for tool, versions in sandbox_versions.items():
            description = f"The sandbox used {tool} {' and '.join(versions)}"
            if tool not in ci_versions:
                yield f"{description}."
            elif set(versions) <= set(ci_versions[tool]):
                yield f"{description}, as CI did."
            else:
                yield f"{description}, but CI used {' and '.join(ci_versions[tool])}."

    @cached_property
    def _action_commits(self) -> dict[str, str]:
        """The first line for each action wins, because a later one could be a build's output."""
        return {_normalize_reference(uses): commit for uses, commit in reversed(_DOWNLOAD_PATTERN.findall(self.text))}


def parse_tool_versions(text: str) -> dict[str, list[str]]:
    """Return the versions that set-up actions print or export in `text`, by lowercase tool name."""
    versions: dict[str, list[str]] = defaultdict(list)
    for pattern in _VERSION_PATTERNS:
        for tool, version in pattern.findall(text):
            if version not in versions[tool.lower()]:
                versions[tool.lower()].append(version)
    return dict(versions)


def _normalize_reference(uses: str) -> str:
    """Return `owner/repository@ref`, without the path of an action in a subdirectory."""
    name, _, ref = uses.partition("@")
    return f"{'/'.join(name.lower().split('/')[:2])}@{ref}"
