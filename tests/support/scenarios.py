"""Small broken projects with model-labelled patches, read from tests/judge/scenarios/*.txt.

## title                    starts a scenario
[path]                      starts a file of the last good commit; a Makefile is supplied if no build file is
@ author MESSAGE            starts the edits of the breaking commit; without one, the files are broken as they are
@ LABEL: TITLE              starts a patch; LABEL is `clean`, `doubt` or the guard that must reject it
path: OLD => NEW            an edit; `\\n` and `\\t` are escapes, no OLD prepends, and `path: gone` deletes
"""

import re
from contextlib import contextmanager
from dataclasses import dataclass, field

from compile_fix.deadline import Deadline
from compile_fix.records import Build, Candidate, Recipe, Step, Task
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.workspace import Workspace
from tests.conftest import require_tools
from tests.support import ROOT, commit_files
from tests.support.projects import HOST

MAKEFILE = """CFLAGS = -std=c11 -O1 -Wall -Wextra -Werror
CXXFLAGS = -std=c++17 -Wall -Wextra -Werror
OBJS = {objects}
all: app
app: $(OBJS)
\t$({linker}) -o app $(OBJS) $(LIBS)
"""
# Compiles every source in the root directory, and needs no `main`. A scenario can add flags in flags.mk.
LIBRARY_MAKEFILE = """OBJECTS = $(patsubst %,%.o,$(basename $(wildcard *.c *.cc *.cpp)))
CPPFLAGS = -Iinclude -Werror=implicit-function-declaration -fPIC -MMD
library.so: $(OBJECTS) ; $(if $(wildcard *.cc *.cpp),$(CXX),$(CC)) -shared -Wl,-z,defs -o $@ $^ -lm
-include *.d flags.mk
"""


@dataclass
class Scenario:
    title: str
    files: dict = field(default_factory=dict)
    commits: list = field(default_factory=list)  # message and edits
    patches: list = field(default_factory=list)  # label, title and edits


def load_scenarios(name):
    return parse_scenarios((ROOT / "tests/judge/scenarios" / name).read_text())


def parse_scenarios(text):
    scenarios = []
    for part in re.split(r"^## ", text, flags=re.MULTILINE)[1:]:
        head, *steps = re.split(r"^@ ", part, flags=re.MULTILINE)
        title, *files = re.split(r"^\[([\w./]+)\]\n", head, flags=re.MULTILINE)
        scenario = Scenario(title.strip(), dict(zip(files[::2], files[1::2], strict=True)))
        for heading, *edits in (step.strip().splitlines() for step in steps):
            if heading.startswith("author "):
                scenario.commits.append((heading.removeprefix("author "), edits))
            else:
                scenario.patches.append((*heading.split(": ", 1), edits))
        scenarios.append(scenario)
    return scenarios


def apply_edits(read, edits):
    """The files that `edits` change, given a function that reads the others."""
    files = {}
    for edit in edits:
        path, _, change = edit.replace("\\n", "\n").replace("\\t", "\t").partition(":")
        old, _, new = (side.strip(" ") for side in change.partition("=>"))
        text = files.get(path) or read(path)
        assert old == "gone" or old in text, edit
        files[path] = None if old == "gone" else text.replace(old, new, 1)
    return files


@dataclass
class BrokenProject:
    task: Task
    workspace: Workspace
    baseline: Build

    def create_candidate(self, edits, author="user"):
        tree = self.workspace.tree.copy()
        for path, text in apply_edits(lambda path: tree.read_text(path) if tree.exists(path) else "", edits).items():
            tree.delete_file(path) if text is None else tree.write_bytes(path, text.encode())
        return Candidate(patch=tree.create_patch(), recipe=self.task.recipe, author=author, explanation="Trust me.")


@contextmanager
def open_broken_project(scenario, repo, *steps):
    """Commits the scenario and builds it on the host."""
    files = dict(scenario.files)
    if not {"Makefile", "CMakeLists.txt"} & files.keys():
        objects = " ".join(re.sub(r"\.cc?$", ".o", path) for path in files if path.endswith((".c", ".cc")))
        linker = "CXX" if any(path.endswith(".cc") for path in files) else "CC"
        files["Makefile"] = MAKEFILE.format(objects=objects, linker=linker)
    commit_files(repo, files)
    for message, edits in scenario.commits:
        changes = apply_edits(lambda path: (repo / path).read_text() if (repo / path).exists() else "", edits)
        crlf_paths = [path for path, text in changes.items() if text and "\r\n" in files.get(path, "")]
        commit_files(repo, changes | {path: changes[path].replace("\n", "\r\n") for path in crlf_paths}, message)

    build = "make" if "Makefile" in files else "cmake -S . -B build && cmake --build build"
    recipe = Recipe(environment=HOST, steps=steps or (Step(script=build),))
    require_tools(*recipe.commands)
    with (
        Snapshot.from_directory(repo) as snapshot,
        Workspace(snapshot.create_tree(), recipe, Deadline(1800)) as workspace,
    ):
        baseline = workspace.run_build()
        assert not baseline.ok, baseline.log
        history = {"breaking_diff": snapshot.breaking_diff, "commit_messages": snapshot.commit_messages}
        task = Task(source=snapshot.source, recipe=recipe, diagnostics=baseline.diagnostics, **history)
        yield BrokenProject(task, workspace, baseline)


def open_broken_library(repo, files, edits=()):
    """Like `open_broken_project`, for `files` that `LIBRARY_MAKEFILE` builds and an optional commit with `edits`."""
    return open_broken_project(
        Scenario("", {"Makefile": LIBRARY_MAKEFILE} | files, [("Change", edits)] if edits else []), repo
    )
