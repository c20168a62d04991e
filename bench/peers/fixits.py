"""Applies gcc's fix-it hints and rebuilds, until the build passes or the hints run out."""

import argparse
import codecs
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.containers import ROOT, start_container
from bench.solver_result import SolverResult
from bench.suites import Case

ROUNDS = 10
# Stands before each compiler on PATH, and notes the hints of a failed call with the directory that it ran in.
WRAPPER = rb"""#!/bin/sh
result=$(mktemp)
"/usr/bin/${0##*/}" -fdiagnostics-parseable-fixits "$@" 2>"$result"
status=$?
[ $status = 0 ] || sed -n "s|^fix-it:|$PWD\t|p" "$result" >>/hints
cat "$result" >&2
exit $status
"""
INSTALL = "cd /usr/local/bin && tee cc c++ gcc g++ && chmod +x cc c++ gcc g++"
HINT = re.compile(rb'^(.*)\t"(.*)":\{(\d+):(\d+)-(\d+):(\d+)\}:"(.*)"$', re.MULTILINE)


def solve_case(case: Case, options: argparse.Namespace) -> SolverResult:
    start, patch = time.monotonic(), b""
    with TemporaryDirectory(prefix="bench-") as scratch:
        copy = Path(shutil.copytree(case.repo, f"{scratch}/repo", symlinks=True)).resolve()
        for _ in range(ROUNDS):
            with start_container(case) as container:
                container.run_script(INSTALL, WRAPPER, check=True)
                container.apply_patch(patch)
                if container.run_script(f"export MAKEFLAGS=-k; {case.build}").returncode == 0:
                    return SolverResult(patch, time.monotonic() - start)
                hints = container.run_script("cat /hints").stdout
            if not apply_hints(hints, copy):
                break
            patch = subprocess.check_output(["git", "-C", copy, "diff", "--binary"])
    return SolverResult(b"", time.monotonic() - start, "the hints ran out")


def apply_hints(hints: bytes, repo: Path) -> bool:
    """Applies the first hint for each directory, from the end of a file so that earlier places stay put."""
    edits: dict[tuple[Path, int, int], tuple[int, int, bytes]] = {}
    for directory, name, line, column, end_line, end_column, text in HINT.findall(hints):
        inside = Path(os.fsdecode(directory), os.fsdecode(_unescape_text(name)))
        path = (repo / os.path.relpath(inside, ROOT)).resolve()
        if path.is_relative_to(repo) and path.is_file():
            edits.setdefault((path, int(line), int(column)), (int(end_line), int(end_column), _unescape_text(text)))
    for (path, line, column), (end_line, end_column, text) in sorted(edits.items(), reverse=True):
        data = path.read_bytes()
        path.write_bytes(
            data[: _get_offset(data, line, column)] + text + data[_get_offset(data, end_line, end_column) :]
        )
    return bool(edits)


def _unescape_text(text: bytes) -> bytes:
    return codecs.decode(text, "unicode_escape").encode("latin-1")


def _get_offset(data: bytes, line: int, column: int) -> int:
    return sum(map(len, data.splitlines(keepends=True)[: line - 1])) + column - 1
