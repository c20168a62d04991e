"""Extracts build commands from a repository's documentation. Only literal calls of build tools are accepted."""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath

from compile_fix.analysis.commands import CommandKind
from compile_fix.analysis.file_types import OTHER_PLATFORM_PATTERN
from compile_fix.registry import PLUGINS
from compile_fix.source.tree import Tree

MAX_GUIDES = 6
MAX_GUIDE_CHARACTERS = 200_000

# A download that is piped into an interpreter, or environment variables that are sent to a server.
UNSAFE_COMMAND_PATTERN = re.compile(
    r"\b(curl|wget)\b[^\n]*\|\s*(sudo\s+(-\S+\s+)*)?(\w*sh|python\S*|perl)\b"
    r"|\b(\w*sh|eval|source)\b[^\n]*[$<]\(\s*(curl|wget)\b"
    r"|\b(env|printenv|set)\s*\|[^\n]*\b(curl|wget|nc)\b"
    r"|\b(curl|wget|nc)\b[^\n]*(\$\((env|printenv)|\$\{?\w*(TOKEN|KEY|SECRET|PASSWORD)|/environ)"
)

_GUIDE_NAME_PATTERN = re.compile(
    r"(?i)(?:(build|compil|install)|readme|hacking|quick_?start)[\w-]*(?:\.(?:md|markdown|rst|txt|adoc|org|linux|unix))?"
)
_COMMAND_RULES = [
    ("cd|mkdir", CommandKind.CONFIGURE),
    *(rule for plugin in PLUGINS for rule in plugin.documented_command_rules),
]
_OTHER_TARGET_PATTERN = re.compile(
    r"(?<![\w=/-])(install|uninstall|check|test|clean|distclean|docs?|dist|help|package)(?![\w=/-])"
)
_NON_LITERAL_PATTERN = re.compile(r"[|;<>`\[\]{}&]|\$(?!\(nproc\))|\.\.\.|path/to")


def find_guides(tree: Tree, start: str = ".") -> list[str]:
    """Return the files whose names suggest build instructions, nearest to `start` and most specific first."""
    ranked_paths = []
    for file in tree.files:
        directory, name = posixpath.split(file)
        is_near = (directory or ".") in (".", start) or directory.lower() in ("doc", "docs")
        if is_near and (match := _GUIDE_NAME_PATTERN.fullmatch(name)) and not OTHER_PLATFORM_PATTERN.search(name):
            ranked_paths.append(((directory or ".") != start, not match[1], len(name), file))
    return [path for *_, path in sorted(ranked_paths)[:MAX_GUIDES]]


def extract_build_scripts(tree: Tree, start: str = ".") -> Iterator[str]:
    """Yield a script for each code block in the guides that reaches a compile command."""
    file_directories = map(PurePosixPath, {file.rpartition("/")[0] for file in tree.files})
    directories = {str(path) for directory in file_directories for path in (directory, *directory.parents)}
    for guide in find_guides(tree, start):
        for block in _split_code_blocks(_read_guide(tree, guide)):
            if script := _create_script(block, directories):
                yield script


def find_unsafe_guide(tree: Tree, start: str = ".") -> str | None:
    guides = find_guides(tree, start)
    return next((guide for guide in guides if UNSAFE_COMMAND_PATTERN.search(_read_guide(tree, guide))), None)


def count_build_commands(text: str) -> int:
    return sum(bool(_classify_command(command)) for block in _split_code_blocks(text) for command in block)


def _classify_command(command: str) -> CommandKind | None:
    return next((kind for pattern, kind in _COMMAND_RULES if re.match(f"(?:{pattern})(?: |$)", command)), None)


def _read_guide(tree: Tree, path: str) -> str:
    return tree.read_text(path)[:MAX_GUIDE_CHARACTERS]


def _split_code_blocks(text: str) -> Iterator[list[str]]:
    """Yield the commands of each block that is fenced, indented or prefixed with a shell prompt."""
    in_fence = False
    classified_lines = []
    for line in re.sub(r"\s*\\\n\s*", " ", text).splitlines():
        is_fence = line.lstrip().startswith(("```", "~~~"))
        in_fence ^= is_fence and not re.fullmatch(r"~{4,}", line.strip())
        classified_lines.append((not is_fence and (in_fence or bool(re.match(r"\s\s+\S|\t|\s*[$%] ", line))), line))
    for is_code, lines in groupby(classified_lines, key=itemgetter(0)):
        if is_code:
            commands = (re.sub(r"^\s*[$%] |(^|\s)#.*", "", line) for _, line in lines)
            yield [part.strip() for command in commands for part in re.split(r"&&|;", command) if part.strip()]


def _create_script(block: list[str], source_directories: set[str]) -> str:
    """Return the accepted commands of `block` up to its first compile command, or "" if it has none."""
    commands: list[str] = []
    current_directory, created_directories = ".", set[str]()
    for command in block:
        kind = _classify_command(command)
        if kind is None or (kind is CommandKind.COMPILE and _OTHER_TARGET_PATTERN.search(command)):
            continue
        if _NON_LITERAL_PATTERN.search(command) or OTHER_PLATFORM_PATTERN.search(command):
            return ""
        if kind is CommandKind.COMPILE:
            return "\n".join([*commands, command])
        paths = [posixpath.normpath(posixpath.join(current_directory, word)) for word in command.split()[1:]]
        if not command.startswith("cd "):
            created_directories.update(paths)
        elif paths[-1] in source_directories | created_directories:
            current_directory = paths[-1]
        else:  # such as the directory that `git clone` creates
            continue
        commands.append(command)
    return ""
