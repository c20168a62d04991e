"""Episodes and tasks for the tests of training."""

import json

from compile_fix.models import parse_tool_call
from compile_fix.records import (
    Candidate,
    Diagnostic,
    Environment,
    Message,
    Recipe,
    Reply,
    Result,
    Review,
    Source,
    Step,
    Task,
    ToolSpec,
    Usage,
    Verdict,
)
from compile_fix.trajectory.document import Rollout, Score
from compile_fix.trajectory.episode import Episode
from tests.support import create_repository, run_cli
from tests.support.models import create_tool_call

BUILD = "cc -c sum.c"
GOOD = "int sum(int a, int b) {\n    int total = a + b;\n    return total;\n}\n"
BROKEN = GOOD.replace("int total", "int result")
FIXED = BROKEN.replace("return total", "return result")
PATCH = b"""diff --git a/sum.c b/sum.c
--- a/sum.c
+++ b/sum.c
@@ -2,3 +2,3 @@
     int result = a + b;
-    return total;
+    return result;
 }
"""
READ = create_tool_call("read", path="sum.c")
RIGHT = create_tool_call("edit", path="sum.c", old="return total", new="return result")
WRONG = create_tool_call("edit", path="sum.c", old="return total", new="return result + 1")
ON_HOST = ("--sandbox", "host")
EDIT_TOOL = ToolSpec(name="edit", description="Edit.", parameters={"type": "object", "properties": {}})


def review_patch(messages):
    return {"reason": "It is compared with the intent.", "accept": "result + 1" not in messages[-1].content}


def count_turns(messages):
    return sum(message.role == "assistant" for message in messages)


def create_broken_project(path):
    return create_repository(path, {"sum.c": GOOD}, {"sum.c": BROKEN})


def export_tasks(directory, *projects):
    """A file with one task for each project, recorded as a user would make it."""
    for project in projects:
        run_cli("fix", project, "--build", BUILD, "--without", "fixers", "--store", directory / "seed", *ON_HOST)
    status, report = run_cli(
        "export", "tasks", "--store", directory / "seed", "--output", directory / "tasks.jsonl", *ON_HOST
    )
    assert (status, report["exported"]) == (0, len(projects)), report
    return directory / "tasks.jsonl"


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def create_task(repository="https://github.com/acme/widget.git", commit="a" * 40):
    error = Diagnostic(tool="compiler", file="sum.c", line=3, message="'total' undeclared")
    recipe = Recipe(
        environment=Environment(kind="toolchain", image="buildpack-deps:trixie"), steps=[Step(script=BUILD)]
    )
    return Task(source=Source(repository=repository, commit=commit), recipe=recipe, diagnostics=[error])


def create_episode(store, *turns, reward=1.0, cause="submitted", member=None, scores=(), prompt="Repair.", **changes):
    """A finished episode. A turn is a tool call, or a call and its result. `member` is (group, index, size)."""
    recorded = Episode(store, name=f"{member[0]}-{member[1]}" if member else "")
    if member:
        recorded.trajectory.facts.rollout = Rollout(group=member[0], index=member[1], size=member[2])
    recorded.main_transcript.record_tools([EDIT_TOOL], "hash")
    recorded.main_transcript.record_message(Message(role="user", content=prompt))
    for number, turn in enumerate(turns):
        action, output = turn if isinstance(turn, tuple) else (turn, "ok")
        if action is None:
            recorded.main_transcript.record_message(output)
            continue
        message = Message(
            role="assistant", tool_calls=[parse_tool_call(action.name, action.arguments, f"call_{number}")]
        )
        usage = Usage(input_tokens=100, output_tokens=10 * (number + 1), cost_usd=0.01)
        recorded.main_transcript.record_reply(Reply(message=message, model="policy", usage=usage))
        recorded.main_transcript.record_message(
            Message(role="tool", content=output, tool_call_id=f"call_{number}", is_error=output.startswith("error: "))
        )
    for turn, value in zip(recorded.trajectory.model_turns, scores, strict=False):
        turn.facts.scores.append(Score(value=value, reason="A reason.", scorer="judge"))

    facts = {"outcome": "unfixed", "message": "No patch.", "break_cause": "renamed_symbol", "task": create_task()}
    if reward != 0:
        facts |= {
            "outcome": "fixed" if reward == 1 else "rejected",
            "message": "The patch builds.",
            "candidate": Candidate(patch=PATCH, recipe=create_task().recipe, author="model"),
            "verdict": Verdict(compiles=True, review=reward and Review(accepted=reward == 1, reason="A reason.")),
        }
    recorded.record_result(Result(**facts | changes, exit_cause=cause, reward=reward))
    return recorded


_MAIN = '#include "area.h"\n// A comment.\n\nint main(void)\n{\n    return area(3) - 9;\n}\n'
# The Makefile queries git, so that sandboxes receive the history.
_MAKEFILE = "VERSION = $(shell git describe)\nCFLAGS = -Werror=implicit-function-declaration\n"
_MAKEFILE += "area: main.o area.o\nmain.o area.o: area.h\n"
HISTORY = [
    {
        "Makefile": _MAKEFILE,
        "area.h": "int area(int side);\n",
        "area.c": "int area(int side) { return side * side; }\n",
        "main.c": _MAIN,
    },
    {
        "area.h": "int scaled_area(int side, int scale);\n",
        "area.c": "int scaled_area(int side, int scale) { return scale * side * side; }\n",
        "main.c": _MAIN.replace("area(3)", "scaled_area(3, 1)").replace("A comment", "Another comment"),
    },
    {"README": "Computes an area.\n"},
    {"area.c": "int scaled_area(int side, int scale) { return side * side * scale; }\n"},
]


def synthesize_tasks(directory, *options):
    """Create `project`, `store` and `tasks.jsonl` in `directory`, and return the report of `synthesize`."""
    project, store = create_repository(directory / "project", *HISTORY), directory / "store"
    status, report = run_cli("synthesize", project, "--build", "make", "--store", store, *ON_HOST, *options)
    assert status == 0, report
    _, export = run_cli("export", "tasks", "--store", store, "--output", directory / "tasks.jsonl", *ON_HOST)
    assert export["exported"] == report["tasks"], export
    return report
