"""Repositories and a command line for tests."""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
IMAGE = "debian-build:trixie"
COMMAND = str(Path(sys.executable).with_name("compile-fix"))


def run_git(repo, *arguments):
    options = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.autocrlf=false"]
    options += ["-c", "core.hooksPath=/dev/null"]  # a system-wide Git LFS would install a hook that uploads
    result = subprocess.run(["git", "-C", repo, *options, *arguments], check=True, capture_output=True)
    return result.stdout.decode(errors="replace").strip()


def write_files(root, files):
    """Writes text or bytes at each path, and removes the paths that map to None."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def commit_files(repo, files, message="Change"):
    write_files(repo, files)
    if not (repo / ".git").exists():
        run_git(repo, "init", "-q", "-b", "main")
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-q", "--allow-empty", "-m", message)
    return run_git(repo, "rev-parse", "HEAD")


def create_repository(path, *changes):
    """A repository with one commit for each mapping of files."""
    for files in changes:
        commit_files(path, files)
    return path


def run_cli(*arguments, **options):
    """Runs the installed command with --json. Returns its exit status and its object."""
    result = subprocess.run([COMMAND, *map(str, arguments), "--json"], capture_output=True, text=True, **options)
    assert not re.search("Traceback|Exception ignored|DeprecationWarning", result.stderr), result.stderr
    return result.returncode, json.loads(result.stdout)
