"""Parses metadata from a job's log. A build can forge any of it, so it is never used for authorization."""

import re

_MAX_HEADER_CHARACTERS = 2**21  # the set-up and the checkout come first
_CONTROL_SEQUENCE_PATTERN = re.compile(r"\ufeff|\x1b\[[0-9;]*[A-Za-z]|\r(?=\n)")
_TIMESTAMP_PATTERN = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)
_RELEASE_PATTERN = re.compile(r"(ubuntu)\D+(\d\d\.\d\d)|(debian)\D+(\d+)", re.IGNORECASE)


def parse_os_release(description: str) -> str:
    """Return a normalized name such as "ubuntu:24.04", or "" for a system without a stock image."""
    match = _RELEASE_PATTERN.search(description)
    return ":".join(filter(None, match.groups())).lower() if match else ""


class JobLog:
    def __init__(self, text: str) -> None:
        self.text = text
        self._header = _TIMESTAMP_PATTERN.sub("", _CONTROL_SEQUENCE_PATTERN.sub("", text[:_MAX_HEADER_CHARACTERS]))
        self._preamble = self._header.partition("##[group]Run ")[0]

    def remove_output(self) -> JobLog:
        """Return a copy with only the part that holds the metadata, to release the memory of a long log."""
        return JobLog(self.text[:_MAX_HEADER_CHARACTERS])

    @property
    def system(self) -> str:
        """The runner's image, such as "ubuntu-24.04-arm". Unlike the label ubuntu-latest, it names a fixed release."""
        image = _search_first_group(r"^Image: (.+)", self._preamble)
        return image or _search_first_group(r"^##\[group\]Operating System\n([^#]+)", self._preamble)

    @property
    def is_self_hosted(self) -> bool:
        return "\nMachine name: " in self._preamble and not self.system

    @property
    def checkout_directory(self) -> str:
        return _search_first_group(r"^Working directory is '(.+)'$", self._header)

    @property
    def built_commit(self) -> str:
        return _search_first_group(r"^\[command\].* log -1 --format='?%H'?\n'?([0-9a-f]{40})", self._header)

    def find_merge_base(self, head: str) -> str:
        """Return the commit into which the job's checkout merged `head`."""
        return _search_first_group(rf"Merge {head} into ([0-9a-f]{{40}})$", self._header)


def _search_first_group(pattern: str, text: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1].strip() if match else ""
