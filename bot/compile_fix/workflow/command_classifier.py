"""Classifies a step's script by the programs that it runs and the repository's scripts that it calls."""

import posixpath
import re
from os.path import commonpath

from compile_fix.analysis.commands import BUILD_KINDS, TEST_KINDS, Command, CommandKind, CommandRules
from compile_fix.analysis.grouping import group_by_key
from compile_fix.registry import BUILD_SYSTEMS
from compile_fix.shell import classify_command, parse_commands
from compile_fix.source.tree import Tree

EXPORT_PATTERN = re.compile(r"GITHUB_(ENV|PATH|OUTPUT)\b|::set-output ")
MAX_CALL_DEPTH = 3

# For the name and the first operand of a script in the repository.
_SCRIPT_NAME_RULES: CommandRules = (
    (r"\b(deploy|publish|upload)", CommandKind.PUBLISH),
    (r"\b(install|deps|dependencies|prereq\w*|toolchain)\b", CommandKind.INSTALL),
    (r"\b(lint|format|fmt|style)", CommandKind.LINT),
    (r"\b(build|compile|make)", CommandKind.COMPILE),
    (r"test|check", CommandKind.TEST),
    (r"", CommandKind.NONE),
)
_INTERPRETER_PATTERN = re.compile(r"(ba|da|z)?sh|source|\.|python[\d.]*|perl")
# A task runner that no plugin knows, or a test runner's environment that checks types.
_BUILD_TASK_PATTERN = re.compile(
    r"(just|task|mage|poe|rake|\S+ (run|task)|(.* )?[tn]ox (.* )?-[efs])"
    r" (\S+-)?(build|compile|typing|types|type-?check|mypy|pyright)(?![^ :])"
)
_DOWNLOAD_PATTERN = re.compile(r"git (clone|init|remote)|(wget|curl|unzip|tar|svn) ")
_DIRECTORY_OPTION_PATTERN = re.compile(
    rf" (?:{'|'.join(option for system in BUILD_SYSTEMS for option in system.directory_options)})(\S+)"
)
_COMMON_DIRECTORY_NAMES = ("build", "out", "src", "tmp")


class ScriptClassifier:
    """Classifies a job's scripts in order. Building what an earlier command downloaded counts as installing."""

    def __init__(self, tree: Tree, root: str) -> None:
        self._tree = tree
        self._download_arguments = ""
        self._paths_by_name = group_by_key(tree.files, posixpath.basename)
        directories = {root, *map(posixpath.dirname, tree.files)}
        self._project_stems = set(_COMMON_DIRECTORY_NAMES).union(*map(_get_stems, directories))

    def classify_script(self, script: str, directory: str = ".", depth: int = 0) -> CommandKind:
        kinds = CommandKind.NONE
        for command in parse_commands(script):
            if _DOWNLOAD_PATTERN.match(str(command)) and not kinds & BUILD_KINDS:
                self._download_arguments += f" {' '.join(command.arguments).lower()}"
            if command.program in ("cd", "pushd", "popd"):
                target = next(iter(command.operands), "/")
                directory = posixpath.normpath(posixpath.join("" if target.startswith("$") else directory, target))
            kind = self._classify_call(command, depth)
            directories = (directory, *_DIRECTORY_OPTION_PATTERN.findall(str(command)))
            is_dependency = kind & (BUILD_KINDS | TEST_KINDS) and any(map(self._is_downloaded, directories))
            kinds |= CommandKind.INSTALL if is_dependency else kind
        return kinds

    def _is_downloaded(self, directory: str) -> bool:
        return any(stem in self._download_arguments for stem in _get_stems(directory) - self._project_stems)

    def _classify_call(self, command: Command, depth: int) -> CommandKind:
        kind = classify_command(command)
        if kind in (None, CommandKind.TEST) and _BUILD_TASK_PATTERN.match(str(command)):
            return CommandKind.COMPILE
        if kind is not None:
            return kind
        if _INTERPRETER_PATTERN.fullmatch(command.program) and command.operands:
            if any(re.fullmatch(r"-\w*c", word) for word in command.arguments):
                return self.classify_script(command.operands[-1], depth=depth)
            return self._classify_call(Command(f"./{command.operands[0]}", command.operands[1:]), depth)
        if "/" not in command.path:
            return CommandKind.NONE
        if (script := self._read_script(command.path)) is None:  # a system program, or one that the job built
            return CommandKind.NONE if command.path.startswith(("/usr", "/bin", "/opt")) else CommandKind.TEST
        return self._classify_script_call(command, script, depth)

    def _classify_script_call(self, command: Command, script: str, depth: int) -> CommandKind:
        """The content of `script` takes priority over its name, unless the name means installing or publishing."""
        export_kind = CommandKind.EXPORT if EXPORT_PATTERN.search(script) else CommandKind.NONE
        is_parsed = not command.path.endswith((".py", ".pl")) and depth < MAX_CALL_DEPTH
        content_kinds = self.classify_script(script, depth=depth + 1) if is_parsed else CommandKind.NONE
        name = " ".join([command.program, *command.operands[:1]]).replace("_", " ")
        name_kind = next(kind for pattern, kind in _SCRIPT_NAME_RULES if re.search(pattern, name))
        if name_kind in (CommandKind.INSTALL, CommandKind.PUBLISH):
            return name_kind | export_kind | (content_kinds & CommandKind.EXPORT)
        if content_kinds & BUILD_KINDS:  # the other commands may be in branches that this job does not take
            return content_kinds & ~(CommandKind.PUBLISH | CommandKind.NEEDS_RUNNER) | export_kind
        return content_kinds | export_kind | name_kind

    def _read_script(self, path: str) -> str | None:
        """Return the text of the repository's file that has the longest suffix in common with `path`."""
        if not (candidates := self._paths_by_name.get(posixpath.basename(path))):
            return None
        best = max(candidates, key=lambda candidate: len(commonpath([_reverse_path(path), _reverse_path(candidate)])))
        return self._tree.read_bytes(best).decode(errors="replace")


def _reverse_path(path: str) -> str:
    return "/".join(reversed(path.split("/")))


def _get_stems(directory: str) -> set[str]:
    """Return the path components without versions: {"deps", "zlib"} for deps/zlib-1.3."""
    return set(re.findall(r"(?:^|/)([a-z]{3,})", directory.lower()))
