"""Splits a shell script into simple commands, and classifies each by its program."""

import re
from collections.abc import Iterator

from compile_fix.analysis.commands import Command, CommandKind, CommandRules
from compile_fix.registry import BUILD_SYSTEMS, PLUGINS

_HEREDOC_PATTERN = re.compile(r"""(<<-?\s*['"]?(\w+)['"]?[^\n]*\n).*?^\s*\2$""", re.DOTALL | re.MULTILINE)
_TOKEN_PATTERN = re.compile(
    r"""\#[^\n]*
      | \d*[<>]+&?[ ]*[^\s;&|()]*
      | scl\ enable\ \S+
      | (?P<word>(?:"(?:\\.|[^"\\])*"|'[^']*'|\$\([^()]*\)|\\.|[^\s;&|()<>"'\\])+)
      | (?P<end>[;&|()\n])""",
    re.VERBOSE,
)
# The words that can precede the program: keywords, assignments, and programs that run another, with their options.
_PREFIX_PATTERN = re.compile(
    r"""if|then|else|elif|do|while|until|[!{]|\w+=.*|-.*|\d+[smh]?|\$\{?SUDO\}?
      | sudo|xargs|env|time|exec|eval|nice|timeout|retry|eatmydata|xvfb-run|dbus-run-session""",
    re.VERBOSE | re.DOTALL,
)
_WRAPPER_PATTERN = re.compile("|".join(program for plugin in PLUGINS for program in plugin.wrapper_programs))
_BUILD_TOOL_PATTERN = re.compile("|".join(program for system in BUILD_SYSTEMS for program in system.programs))
_VERBOSE_PROGRAMS = {program for system in BUILD_SYSTEMS for program in system.programs_with_verbose_option}

# For the commands that no plugin classifies.
_COMMAND_RULES: CommandRules = (
    (r"(docker|podman|git|snapcraft) (push|upload|publish)", CommandKind.PUBLISH),
    (r"gh release (create|upload)|(scp|sftp|dput|codecov|coveralls) |aws s3 (cp|sync) [^:]+ s3:", CommandKind.PUBLISH),
    (r"rsync .* \S+:\S* $|curl .*(codecov\.io/bash|--upload-file|-T |--form |-F )", CommandKind.PUBLISH),
    (r"(docker|docker-compose|podman|gh) |git (fetch|diff|status|lfs)", CommandKind.NEEDS_RUNNER),
    (r"(sysctl|systemctl|service|swapoff|swapon|modprobe|mount|snap) ", CommandKind.NEEDS_RUNNER),
    (r"(apt|apt-get|aptitude|add-apt-repository|apt-add-repository|dpkg|dnf|yum|zypper|apk) ", CommandKind.INSTALL),
    (r"(pacman|brew|gem|wget|curl) |git (clone|pull)", CommandKind.INSTALL),
    (r"dpkg-buildpackage|debuild|rpmbuild", CommandKind.COMPILE | CommandKind.TEST),
    (r"prove ", CommandKind.TEST),
    (r"(pre-commit|prek) run|(shellcheck|shfmt|yamllint|codespell|typos|markdownlint\S*|reuse) ", CommandKind.LINT),
)


def classify_command(command: Command) -> CommandKind | None:
    """Return None if `command` runs an unknown program."""
    prints_version = command.arguments == ["-v"] and command.program not in _VERBOSE_PROGRAMS
    if prints_version or re.search(r" --?(version|help|dumpversion) ", f"{command} "):
        return CommandKind.NONE
    for plugin in PLUGINS:
        if (kind := plugin.classify_command(command)) is not None:
            return kind
    return next((kind for pattern, kind in _COMMAND_RULES if re.match(pattern, f"{command} ")), None)


def parse_commands(script: str) -> Iterator[Command]:
    words: list[str] = []
    script = _HEREDOC_PATTERN.sub(r"\1", script).replace("\\\n", " ")
    for token in _TOKEN_PATTERN.finditer(f"{script}\n"):
        if token["word"]:
            words.append(re.sub("[\"']", "", token["word"]))
        elif token["end"]:
            if command := _create_command(words):
                yield command
            words = []


def _create_command(words: list[str]) -> Command | None:
    """Skip the words before the program. A wrapper's options can take values, so a later build tool takes priority."""
    names = [word.rpartition("/")[2] for word in words]
    is_build_tool = [bool(_BUILD_TOOL_PATTERN.fullmatch(name)) for name in names]
    for index, word in enumerate(words):
        phrases = (names[index : index + 1], names[index : index + 2], names[max(index - 1, 0) : index + 1])
        if any(_WRAPPER_PATTERN.fullmatch(" ".join(phrase)) for phrase in phrases):
            if any(is_build_tool[index + 1 :]):
                start = is_build_tool.index(True, index + 1)
                return Command(words[start], words[start + 1 :])
        elif not _PREFIX_PATTERN.fullmatch(word):
            is_wrapper_variable = re.fullmatch(r"\$\{?\w+\}?", word) and any(is_build_tool[index + 1 : index + 2])
            if not is_wrapper_variable:
                return Command(word, words[index + 1 :])
    return None
