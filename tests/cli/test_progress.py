import os
import pty
import subprocess
from contextlib import suppress

from tests.support import COMMAND, create_repository
from tests.support.projects import MISSING_INCLUDE


def create_command(tmp_path, build):
    return [COMMAND, "fix", create_repository(tmp_path, MISSING_INCLUDE), "--sandbox", "host", "--build", build]


def test_a_terminal_shows_the_last_build_line_the_errors_and_a_colored_diff(tmp_path):
    controller, terminal = pty.openpty()
    command = create_command(tmp_path, "printf 'step\\033[2J %s\\n' $((6 * 7)); sleep 2; make")
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""}
    output = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=env), suppress(OSError):
        os.close(terminal)
        while chunk := os.read(controller, 4096):
            output += chunk
    os.close(controller)
    assert b"building from clean: step?[2J 42" in output
    assert b"size.c:5: implicit declaration" in output
    assert b"\x1b[32m+#include <string.h>\x1b[0m" in output


def test_without_a_terminal_the_lines_are_plain(tmp_path):
    result = subprocess.run(create_command(tmp_path, "make"), capture_output=True)
    assert b"building from clean" in result.stderr
    assert b"\x1b" not in result.stderr + result.stdout
