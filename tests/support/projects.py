"""Small projects, and the product's parts set up around them."""

from contextlib import contextmanager

from compile_fix import pipeline
from compile_fix.agent import Session
from compile_fix.deadline import Deadline
from compile_fix.models import Budget
from compile_fix.records import Environment, Recipe, Step
from compile_fix.settings import Settings
from compile_fix.snapshot.snapshot import Snapshot
from compile_fix.trajectory.episode import Episode
from compile_fix.workspace import Workspace
from tests.conftest import require_tools
from tests.support.models import create_tool_call

HOST = Environment(kind="host")
ACCEPT = {"reason": "It finishes the change.", "accept": True}
REJECT = {"reason": "It passes the wrong value.", "accept": False}

GREEN = {
    "Makefile": "area: main.o area.o\n\t$(CC) -o $@ main.o area.o\n",
    "area.h": "int area(int side);\n",
    "area.c": '#include "area.h"\nint area(int side) { return side * side; }\n',
    "main.c": '#include "area.h"\nint main(void)\n{\n    return area(3) - 9;\n}\n',
}
# No fixer can determine the second argument.
NEW_PARAMETER = {
    "area.h": "int area(int width, int height);\n",
    "area.c": '#include "area.h"\nint area(int width, int height) { return width * height; }\n',
}
RIGHT_EDIT = create_tool_call("edit", path="main.c", old="area(3)", new="area(3, 3)")
MISSING_INCLUDE = {
    "Makefile": "CFLAGS = -Werror=implicit-function-declaration\nsize: size.o\n",
    "size.c": "#include <stdio.h>\n\nint main(int n, char **v)\n{\n    return puts(v[0]) + strlen(v[n - 1]);\n}\n",
}


def create_session(model=None, judge_model=None, **options):
    settings = Settings(**{"sandbox": "host", "build": "make"} | options)
    episode = Episode(settings.store, settings.secrets)
    return Session(settings, Deadline(settings.timeout), Budget(settings), episode, model, judge_model)


def fix_repository(repo, model=None, judge_model=None, *, expected=(), **options):
    with Snapshot.from_directory(repo) as snapshot:
        return pipeline.fix_build(create_session(model, judge_model, **options), snapshot, expected=expected)


@contextmanager
def open_workspace(repo, *steps, environment=HOST, seconds=300):
    steps = [Step(script=step) if isinstance(step, str) else step for step in steps or ["make"]]
    recipe = Recipe(environment=environment, steps=steps)
    if environment is HOST:
        require_tools(*recipe.commands)
    with (
        Snapshot.from_directory(repo) as snapshot,
        Workspace(snapshot.create_tree(), recipe, Deadline(seconds)) as workspace,
    ):
        yield workspace
