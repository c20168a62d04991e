"""A repository as people keep it gives the same patch as a clean one."""

import os
import shutil

import pytest

from tests.support import create_repository, run_cli, run_git, write_files

MAKEFILE = b"CFLAGS = -Wall -Werror\nprogram: main.o\n\t$(CC) -o $@ main.o\n"
GREEN = b"#include <stdio.h>\n\nint main(int argc, char **argv)\n{\n    return puts(argv[argc - 1]) < 0;\n}\n"
BROKEN = GREEN.replace(b"puts(argv[argc - 1]) < 0", b"!strlen(argv[argc - 1])")
FIXED = BROKEN.replace(b"<stdio.h>\n", b"<stdio.h>\n#include <string.h>\n")


def create_project(path, folder="", saved=lambda text: text):
    files = {f"{folder}Makefile": MAKEFILE, f"{folder}main.c": saved(GREEN)}
    return create_repository(path, files, {f"{folder}main.c": saved(BROKEN)})


def repair_project(path, **options):
    status, result = run_cli("fix", path, "--apply", "--sandbox", "host", **options)
    assert (status, result["outcome"]) == (0, "fixed"), result
    return (path / "main.c").read_bytes()


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda text: text.replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(lambda text: b"\xef\xbb\xbf" + text, id="byte-order mark"),
        pytest.param(lambda text: b"/* Gr\xfc\xdfe */\n" + text, id="Latin-1"),
        pytest.param(lambda text: text.rstrip(), id="no last line end"),
    ],
)
def test_a_file_keeps_the_form_that_it_was_saved_in(tmp_path, saved):
    assert repair_project(create_project(tmp_path, saved=saved)) == saved(FIXED)


def other_scripts(path):
    return create_project(path / "мой проект", "源 码/") / "源 码"


def shallow_clone(path):
    run_git(path, "clone", "--depth=1", create_project(path / "origin").as_uri(), "clone")
    return path / "clone"


def linked_worktree(path):
    run_git(create_project(path / "main"), "worktree", "add", "../linked")
    return path / "linked"


def first_commit(path):
    return create_repository(path, {"Makefile": MAKEFILE, "main.c": BROKEN})


def no_commit(path):
    run_git(path, "init")
    return no_git(path)


def no_git(path):
    return write_files(path, {"Makefile": MAKEFILE, "main.c": BROKEN})


def untracked(path):
    return write_files(create_repository(path, {"Makefile": MAKEFILE}), {"main.c": BROKEN})


def stale_build(path):
    return write_files(create_project(path), {"main.o": "stale", "build/CMakeCache.txt": "stale"})


def linked_source(path):
    (path / "main.c").symlink_to("real/main.c")
    return create_repository(path, {"Makefile": MAKEFILE, "real/main.c": BROKEN})


def behind_a_link(path):
    (path / "link").symlink_to(create_project(path / "project"))
    return path / "link"


FORMS = [other_scripts, shallow_clone, linked_worktree, first_commit, no_commit, no_git, untracked, stale_build]


@pytest.mark.parametrize("form", [*FORMS, linked_source, behind_a_link])
def test_every_form_of_checkout(tmp_path, form):
    assert repair_project(form(tmp_path)) == FIXED


def test_a_compiler_that_speaks_german(tmp_path):
    """Like gettext, this one asks LANGUAGE first."""
    german = f"""#!/bin/sh
        case $LANGUAGE in de*) echo 'main.c:5:13: Fehler: Implizite Deklaration' >&2; exit 1 ;; esac
        exec {shutil.which("gcc")} "$@"
    """
    write_files(tmp_path, {"bin/cc": german}).joinpath("bin/cc").chmod(0o755)
    path = write_files(create_project(tmp_path / "project"), {"Makefile": b"export LANGUAGE = de\n" + MAKEFILE})
    assert repair_project(path, env=os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}) == FIXED
