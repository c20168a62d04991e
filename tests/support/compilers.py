"""Runs real compilers on sources whose comments state the expected diagnostics."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from compile_fix.diagnostics import parse_log
from tests.conftest import require
from tests.support import write_files

ENVIRONMENT = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_NOLOGO": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
    "GOTOOLCHAIN": "local",
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
}


def run_compiler(directory, files, command, **variables):
    """Write `files`, run `command`, which must fail, and return its output."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    require(shutil.which(program := command.split()[0], path=path), f"needs {program}; .ci/toolchains installs it")
    write_files(directory, {name: dedent(text).lstrip("\n") for name, text in files.items()})
    environment = os.environ | ENVIRONMENT | variables | {"PATH": path}
    result = subprocess.run(f"exec 2>&1; {command}", shell=True, cwd=directory, env=environment, stdout=subprocess.PIPE)
    assert result.returncode, result.stdout
    return result.stdout.decode()


def collect_errors(directory, files, command, **variables):
    """Return the compiler's diagnostics, having compared them with the `expect: KIND [SYMBOL]` comments in `files`."""
    log = run_compiler(directory, files, command, **variables)
    errors = [error for error in parse_log(log, root=str(directory)) if error.tool == "compiler"]
    expected = [
        (name, number, match[1], match[2] or "")
        for name, text in files.items()
        for number, line in enumerate(dedent(text).lstrip("\n").splitlines(), start=1)
        for match in re.finditer(r"expect: (\w+)(?: ([^\s,]+))?", line)
    ]
    actual = [(error.file, error.line, str(error.kind), error.symbol) for error in errors]
    assert sorted(actual) == sorted(expected), log
    return errors


def find_error(errors, symbol):
    return next(error for error in errors if error.symbol == symbol)


def list_note_messages(error):
    return [note.message for note in error.notes]


def add_timestamps(log):
    """Return `log` as the Actions runner stores it on Windows."""
    return "".join(f"2026-01-02T03:04:05.0000000Z {line}\r\n" for line in log.splitlines())
