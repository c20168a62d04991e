"""Times the command line on small and large inputs, each against its target. Needs gcc, make and an engine."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from bench.harness import COMMAND, Row, print_table

IMAGE = "debian-build:trixie"
MB = 2**20
BROKEN = 'int main(void) { return (int)strlen(""); }\n'
BUILD = "cc -Werror -o main main.c"
# The action reads a log in chunks too.
PARSE = """import sys
from compile_fix.diagnostics import parse_log
file = open(sys.argv[1], errors="replace")
print(len(parse_log(iter(lambda: file.read(2**20), ""))))"""


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    status: int
    output: str


def measure_command(*command: object, env: dict[str, str] | None = None) -> Measured:
    with TemporaryFile("w+") as output:
        start = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=subprocess.DEVNULL, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.monotonic() - start
        output.seek(0)
        return Measured(seconds, usage.ru_maxrss / 1024, process.returncode, output.read())


def create_row(work: str, value: float, target: float, unit: str, correct: bool = True) -> Row:
    met = "yes" if correct and value <= target else "no" if correct else "no: wrong result"
    return {"work": work, "measured": f"{round(value, 2):g} {unit}", "target": f"{target:g} {unit}", "met": met}


def create_project(directory: Path, files: int = 0) -> Path:
    """A program that lacks an include, among `files` other sources."""
    directory.mkdir()
    (directory / "main.c").write_text(BROKEN)
    for number in range(files):
        path = directory / f"part{number // 200}/unit{number}.c"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"int unit{number}_{n}(int x) {{ return x + {n}; }}\n" for n in range(20)))
    identity = "-c user.name=Bench -c user.email=bench@example.com -c gc.auto=0"
    subprocess.run(
        f"git init -q && git add -A && git {identity} commit -qm Start", shell=True, cwd=directory, check=True
    )
    return directory


def run_product(verb: str, repo: Path, *more: object, env: dict[str, str] | None = None) -> Measured:
    flags = ("--build", BUILD, "--image", IMAGE, "--model", "none", "--store", repo.parent / "store", "--json")
    return measure_command(COMMAND, verb, repo, *flags, *more, env=env)


def is_fixed(run: Measured) -> bool:
    return run.status == 0 and json.loads(run.output)["outcome"] == "fixed"


def measure_start_up(directory: Path, scale: float) -> Iterator[Row]:
    runs = [measure_command(COMMAND, "--help") for _ in range(9)]
    yield create_row("--help", median(run.seconds for run in runs), 0.2, "s", not any(run.status for run in runs))


def measure_log(directory: Path, scale: float) -> Iterator[Row]:
    def measure_parsing(megabytes: float) -> Measured:
        with (directory / "build.log").open("w") as file:
            number = 0
            while file.tell() < megabytes * MB:
                file.write("".join(map(_create_log_entry, range(number, number := number + 100))))
            file.write("src/last.c:3:5: error: unknown type name 'size_t'\n")
        return measure_command(sys.executable, "-c", PARSE, directory / "build.log")

    small, large = measure_parsing(10 * scale), measure_parsing(100 * scale)
    correct = small.output == large.output == "1\n"
    yield create_row(f"a {100 * scale:g} MB log to diagnostics", large.seconds, 1.5, "s", correct)
    yield create_row("its memory", large.megabytes, 150, "MB", correct)
    yield create_row("ten times the log", large.seconds / small.seconds, 12, "times", correct)


def _create_log_entry(number: int) -> str:
    stamp, source = "2027-01-02T11:20:23.2982227Z", f"src/part{number // 200}/unit{number}.c"
    lines = [f"[{number}/999999] cc -O2 -g -Wall -Werror=format -Iinclude -MD -c {source} -o build/{number}.o"]
    if number % 10 == 0:
        lines += [
            f"{source}: In function 'run':",
            f"{source}:12:9: warning: unused variable 'error' [-Wunused-variable]",
            "   12 |     int error = 0;",
            "      |         ^~~~~",
        ]
    return "".join(f"{stamp} {line}\n" for line in lines)


def measure_repository(directory: Path, scale: float) -> Iterator[Row]:
    files = int(50_000 * scale)
    small, large = (run_product("fix", create_project(directory / str(count), count)) for count in (files // 10, files))
    correct = is_fixed(small) and is_fixed(large)
    yield create_row(f"a {files:,}-file repository, with its one-file builds", large.seconds, 5, "s", correct)
    yield create_row("ten times the files", large.seconds / small.seconds, 12, "times", correct)


def measure_limits(directory: Path, scale: float) -> Iterator[Row]:
    """These keep their full size at any scale."""

    def create_refusal_row(work: str, run: Measured) -> Row:
        return create_row(f"refusing {work}", run.seconds, 2, "s", run.status != 0 and "limit" in run.output)

    def judge_large_patch(files: int, lines: int) -> Measured:
        header = "diff --git a/{0}.c b/{0}.c\nnew file mode 100644\n--- /dev/null\n+++ b/{0}.c\n@@ -0,0 +1,{1} @@\n"
        (directory / "large.patch").write_text("".join(header.format(n, lines) + "+//\n" * lines for n in range(files)))
        return run_product("judge", repo, "--patch", directory / "large.patch")

    repo = create_project(directory / "repo")
    yield create_refusal_row("a patch of 51 files", judge_large_patch(51, 1))
    yield create_refusal_row("a patch of 2,001 lines", judge_large_patch(1, 2001))
    with (repo / "large.bin").open("w") as file:
        file.truncate(2048 * MB + 1)
    yield create_refusal_row("a tree past 2 GB", run_product("fix", repo))
    (repo / "large.bin").unlink()
    for number in range(200_000):
        path = repo / f"{number // 1000}/{number}"
        path.parent.mkdir(exist_ok=True)
        path.touch()
    yield create_refusal_row("a tree past 200,000 files", run_product("fix", repo))


def measure_together(directory: Path, scale: float) -> Iterator[Row]:
    """Nothing else may use the engine meanwhile."""

    def list_engine_objects() -> set[str]:
        listings = ("ps -aq", "volume ls -q", "images -aq")
        return {name for kind in listings for name in subprocess.getoutput(f"docker {kind}").split()}

    repos, before = [create_project(directory / str(number)) for number in range(8)], list_engine_objects()
    (temporary := directory / "tmp").mkdir()
    with ThreadPoolExecutor(len(repos)) as pool:
        runs = list(pool.map(lambda repo: run_product("fix", repo, env=os.environ | {"TMPDIR": str(temporary)}), repos))
    stored = len(list((directory / "store").rglob("*.json"))) == len(repos)
    yield create_row("8 runs at once: not fixed", sum(not is_fixed(run) for run in runs), 0, "runs", stored)
    yield create_row(
        "8 runs at once: left behind", len([*(list_engine_objects() - before), *temporary.iterdir()]), 0, "things"
    )


PARTS: dict[str, Callable[[Path, float], Iterator[Row]]] = {
    part.__name__.removeprefix("measure_"): part
    for part in (measure_start_up, measure_log, measure_repository, measure_limits, measure_together)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scale", type=float, default=1, help="a share of the full size of the log and the repository")
    options = parser.parse_args()
    rows: list[Row] = []
    for name in options.only:
        with TemporaryDirectory(prefix="bench-") as directory:
            rows += PARTS[name](Path(directory), options.scale)
    print_table(rows)


if __name__ == "__main__":
    main()
