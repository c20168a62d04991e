"""Shared parts of the workarounds that disable tests, examples and documentation, which have their own dependencies."""

import re
from collections.abc import Callable

from compile_fix.analysis.build_steps import Steps, Workaround, WorkaroundImpact
from compile_fix.records import Build
from compile_fix.source.tree import Tree

NAME_PATTERN = re.compile(
    r"(?<![a-z])(test(s|ing)?|examples?|samples?|bench\w*|doc(s|umentation)?|doxygen|man(-?_?pages?)?|fuzz\w*|werror)$",
    re.IGNORECASE,
)
is_negated = re.compile(r"(?<![a-z])(no|disable|skip|without)(?![a-z])", re.IGNORECASE).search


def create_workaround(edit_steps: Callable[[Tree, Steps, Build], Steps]) -> Workaround:
    note = "Tests, examples and documentation are disabled, and system libraries replace bundled ones where possible."
    return Workaround(note, edit_steps, WorkaroundImpact.FEWER_TARGETS)


def find_option_names(tree: Tree, pattern: str, *file_names: str) -> list[str]:
    """Return the distinct matches of `pattern` in the files called `file_names` near the source root."""
    paths = (path for name in file_names for path in tree.find_by_path_suffix(name) if path.count("/") < 3)
    return list(dict.fromkeys(name for path in paths for name in re.findall(pattern, tree.read_text(path))))
