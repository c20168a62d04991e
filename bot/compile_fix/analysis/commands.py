"""Shell commands and their effects."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from enum import Flag, auto
from typing import NamedTuple


class CommandKind(Flag):
    NONE = 0
    INSTALL = auto()  # packages, or a dependency built from its own source
    CONFIGURE = auto()
    COMPILE = auto()
    CHECK = auto()  # a build tool's test target, which first builds its prerequisites
    TEST = auto()
    LINT = auto()  # a formatter or a linter
    PUBLISH = auto()
    NEEDS_RUNNER = auto()  # needs something that a sandbox lacks, such as Docker or a secret
    EXPORT = auto()  # a script in the repository writes GITHUB_ENV, GITHUB_PATH or GITHUB_OUTPUT


BUILD_KINDS = CommandKind.CONFIGURE | CommandKind.COMPILE
COMPILE_KINDS = CommandKind.COMPILE | CommandKind.CHECK
TEST_KINDS = CommandKind.CHECK | CommandKind.TEST

type CommandRules = Sequence[tuple[str, CommandKind]]  # regular expressions; the first match decides

_TARGET_RULES: CommandRules = (
    (r"^(deploy|publish|upload)", CommandKind.PUBLISH),
    (r"clean$|^(docs?|doxygen|html|linkcheck|help|uninstall)$", CommandKind.NONE),
    (r"(?<![a-z])(lint|tidy|prettier)(?![a-z])|^(clang-)?format$|check[-_:]?(format|style|fmt)", CommandKind.LINT),
    (r"^(format|fmt|style)[-_:]?check|cppcheck", CommandKind.LINT),
    (r"test|check|verify|coverage|valgrind", CommandKind.CHECK),
    (r"", CommandKind.COMPILE),
)


class Command(NamedTuple):
    path: str
    arguments: list[str]

    @property
    def program(self) -> str:
        """The lowercase name: `tool` for both /usr/bin/tool and ${TOOL}."""
        return re.sub(r"^\$\{?(\w+).*", r"\1", posixpath.basename(self.path)).lower()

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    def __str__(self) -> str:
        return " ".join([self.program, *self.arguments])


def classify_targets(targets: Iterable[str]) -> CommandKind:
    """Classify a build tool's `targets` by their conventional names. No targets means the default one."""
    kinds = CommandKind.NONE
    for target in list(targets) or ["all"]:
        kinds |= next(kind for pattern, kind in _TARGET_RULES if re.search(pattern, target.lower()))
    return kinds


def list_targets(command: Command, value_options: str) -> list[str]:
    """Return the operands that are target names. `value_options` holds the short options that take a value."""
    words = re.sub(rf"(?<!\S)-[{value_options}] \S+", "", " ".join(command.arguments)).split()
    return [word for word in words if re.fullmatch(r"[A-Za-z][\w./+-]*", word)]
