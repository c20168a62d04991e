import pytest

from compile_fix.analysis.commands import CommandKind
from compile_fix.shell import classify_command, parse_commands


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ("clang-format-18 --dry-run --Werror a.c", CommandKind.LINT),
        ("find src -name '*.c' | xargs -n 1 clang-format -n", CommandKind.LINT),
        ("make format-check", CommandKind.LINT),
        ("cmake --build build --target clang-tidy", CommandKind.LINT),
        ("pre-commit run --all-files", CommandKind.LINT),
        ("make fmt", CommandKind.COMPILE),
        ("scan-build -o reports make", CommandKind.COMPILE),
        ("gcc -v", CommandKind.NONE),
        ("ninja -v", CommandKind.COMPILE),
    ],
)
def test_command_kinds(script, kind):
    *_, command = parse_commands(script)
    assert classify_command(command) == kind
