"""Measures the training commands: `python -m bench.training export|rollouts`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

type Script = list[list[tuple[str, dict[str, str] | str]]]  # the tool calls of each turn

COMMAND = shutil.which("compile-fix", path=Path(sys.executable).parent) or "compile-fix"
GROUP = 8
BROKEN = "int sum(int a, int b) {\n    int result = a + b;\n    return total;\n}\n"
TURNS = [
    ("read", {"path": "sum.c"}),
    ("grep", {"regex": "total"}),
    ("edit", {"path": "sum.c", "old": "return total", "new": "return result"}),
]


def run_product(*arguments: object) -> tuple[dict, float, float]:
    """A command's JSON, its seconds, and its peak memory in MB."""
    started = time.monotonic()
    command = [COMMAND, *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    if report.get("outcome") == "error":
        sys.exit(report["message"])
    return report, time.monotonic() - started, usage.ru_maxrss / 1024


@contextmanager
def serve_repair_models(delay: float) -> Iterator[tuple[str, ...]]:
    """Yield the options for a policy that repairs the project in three calls, and a judge that accepts in one."""
    with serve_model(delay, {"default": [[call] for call in TURNS]}) as url:
        yield "--base-url", url, "--judge-base-url", url, "--judge-model", "judge"


@contextmanager
def serve_model(delay: float, scripts: dict[str, Script]) -> Iterator[str]:
    """Yield the URL of a server with a policy for each of `scripts`, and the model "judge", which accepts."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            time.sleep(delay)
            if request["model"] == "judge":
                message = {"content": json.dumps({"reason": "It is right.", "accept": True})}
            else:
                turns = scripts[request["model"]][sum(turn["role"] == "assistant" for turn in request["messages"]) :]
                calls = [
                    {"function": {"name": name, "arguments": arguments}}
                    for turn in turns[:1]
                    for name, arguments in turn
                ]
                message = {"tool_calls": calls, "content": "" if calls else "The build passes now."}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 4 * GROUP

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def export_one_task(directory: Path, sandbox: list[str]) -> Path:
    (project := directory / "project").mkdir()
    (project / "sum.c").write_text(BROKEN)
    unaided = ("--model", "none", "--without", "fixers")
    run_product("fix", project, "--build", "cc -c sum.c", "--store", directory / "seed", *unaided, *sandbox)
    run_product("export", "tasks", "--store", directory / "seed", "--output", directory / "tasks.jsonl", *sandbox)
    return directory / "tasks.jsonl"


def measure_rollouts(directory: Path, sandbox: list[str]) -> None:
    """One after another means a group that grows by one rollout at a time, less the repeated start-up and set-up."""
    tasks = export_one_task(directory, sandbox)
    with serve_repair_models(delay=2) as options:
        command = ("rollout", tasks, *options, *sandbox)
        report, together, _ = run_product(*command, "--rollouts", GROUP, "--store", directory / "together")
        alone = [
            run_product(*command, "--rollouts", size + 1, "--store", directory / "alone")[1] for size in range(GROUP)
        ]
    episodes = [
        json.loads(path.read_text())["extra"]["compile_fix"]["result"] for path in directory.glob("alone/*.json")
    ]
    attempts = sum(episode["seconds"] for episode in episodes)
    serial = attempts + (sum(alone) - attempts) / GROUP
    print(f"{GROUP} rollouts, rewards {report['rewards']}: {together:.1f} s together, {serial:.1f} s one after another")
    print(f"{serial / together:.1f} times sooner")


def measure_export(directory: Path, sandbox: list[str], episodes: int) -> None:
    """The store is one real, labelled group, copied under other names with a task of its own each time."""
    with serve_repair_models(delay=0) as options:
        run_product(
            "rollout",
            export_one_task(directory, sandbox),
            "--rollouts",
            GROUP,
            "--store",
            directory / "real",
            *options,
            *sandbox,
        )
    run_product("label", "--store", directory / "real", "--model", "none")
    texts = {path.name: path.read_text() for path in directory.glob("real/*.json")}
    group = json.loads(next(iter(texts.values())))["extra"]["compile_fix"]["rollout"]["group"]
    (store := directory / "store").mkdir()
    for number in range(episodes // GROUP):
        for name, text in texts.items():
            copy = text.replace(group, f"{number:016x}").replace("/project", f"/project-{number}")
            (store / name.replace(group, f"{number:016x}")).write_text(copy)
    print(f"{episodes:,} episodes of {sum(map(len, texts.values())) / GROUP / 1000:.1f} kB")
    for kind in ("tasks", "sft", "groups"):
        report, seconds, memory = run_product(
            "export", kind, "--store", store, "--output", directory / "out.jsonl", "--no-replay"
        )
        print(f"export {kind}: {report['exported']:,} rows in {seconds:.1f} s and {memory:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["export", "rollouts"])
    parser.add_argument("--episodes", type=int, default=100_000)
    parser.add_argument("--image", help="build in this image, and not on the host")
    options = parser.parse_args()
    sandbox = ["--image", options.image] if options.image else ["--sandbox", "host"]
    with TemporaryDirectory(prefix="compile-fix-bench-") as directory:
        if options.measure == "export":
            measure_export(Path(directory), sandbox, options.episodes)
        else:
            measure_rollouts(Path(directory), sandbox)


if __name__ == "__main__":
    main()
