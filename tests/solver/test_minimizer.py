from compile_fix.solver.minimizer import minimize_patch
from tests.support.scenarios import open_broken_library

SOURCE = """\
#include <stdio.h>

int f(struct s *p) { return p->wait; }

#ifdef _WIN32
int windows(struct s *q) { return q->wait; }
#endif

int g(int limit) {
    return limit / 1000;
}

int other(int x) {
    return x + x;
}
"""
GREEN_FILES = {"a.h": "struct s { int wait; };\n#define TICK(limit) limit\n", "a.c": '#include "a.h"\n' + SOURCE}
CHANGE = ["a.h: wait => delay", "a.h: ) limit => ) (limit)"]
EXPECTED_SOURCE = GREEN_FILES["a.c"].replace("wait", "delay")


def minimize_edits(tmp_path, text, files=GREEN_FILES, timeout=60):
    with open_broken_library(tmp_path, files, CHANGE) as broken:
        task, workspace = broken.task, broken.workspace
        workspace.tree.write_bytes("a.c", text.encode())
        assert workspace.run_build().ok
        minimize_patch(workspace, task, timeout)
        assert workspace.run_build().ok
        return workspace.tree.read_bytes("a.c").decode()


def test_unrelated_hunks_are_removed_and_conditional_hunks_are_kept(tmp_path):
    patched_source = EXPECTED_SOURCE.replace("x + x", "2 * x").replace("    return limit", "\treturn limit")
    patched_source = patched_source.replace("<stdio.h>\n", "<stdio.h>  \n#include <math.h>\n")
    assert minimize_edits(tmp_path, patched_source) == EXPECTED_SOURCE


def test_related_hunk_is_kept_although_the_build_passes_without_it(tmp_path):
    converted = EXPECTED_SOURCE.replace("limit / 1000", "limit")
    assert minimize_edits(tmp_path, converted) == converted


def test_line_endings_are_restored(tmp_path):
    files = GREEN_FILES | {"a.c": GREEN_FILES["a.c"].replace("\n", "\r\n")}
    assert minimize_edits(tmp_path, EXPECTED_SOURCE, files) == EXPECTED_SOURCE.replace("\n", "\r\n")


def test_zero_timeout_leaves_the_patch_unchanged(tmp_path):
    patched_source = EXPECTED_SOURCE.replace("x + x", "2 * x")
    assert minimize_edits(tmp_path, patched_source, timeout=0) == patched_source
