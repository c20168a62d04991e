"""What every benchmark shares: options, the installed command, runs that resume, and tables."""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Row = dict[str, Any]
COMMAND = shutil.which("compile-fix", path=Path(sys.executable).parent) or "compile-fix"


def create_parser(description: str | None, default: Sequence[str] = ("everyday",)) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, epilog="Anything after -- goes to compile-fix.")
    parser.add_argument("names", nargs="*", default=list(default), help="suites or cases")
    parser.add_argument("--cases", type=Path, metavar="DIR", help="keep laid-out cases here, and reuse them")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="cases at once; more than one inflates times")
    parser.add_argument("--results", type=Path, metavar="FILE", help="append JSON lines here, and resume from them")
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    return parser


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = sys.argv[1:]
    split = arguments.index("--") if "--" in arguments else len(arguments)
    return parser.parse_args(arguments[:split], argparse.Namespace(flags=arguments[split + 1 :]))


def run_product(options: argparse.Namespace, *arguments: object) -> Row:
    """The installed command's object, with its `wall` seconds. It uses no model unless one was asked for."""
    model = options.model or (None if options.base_url else "none")
    with TemporaryDirectory(prefix="bench-") as store:
        flags = {"--model": model, "--base-url": options.base_url, "--store": store}
        given = [word for flag, value in flags.items() if value for word in (flag, value)]
        start = time.monotonic()
        done = subprocess.run([COMMAND, *map(str, arguments), *given, *options.flags, "--json"], capture_output=True)
        wall = round(time.monotonic() - start, 2)
    if not done.stdout:
        raise RuntimeError(f"compile-fix printed no result: {done.stderr.decode(errors='replace')[-2000:]}")
    return {**json.loads(done.stdout), "wall": wall}


def run_all(keys: Sequence[str], measure: Callable[[str], Row], options: argparse.Namespace) -> list[Row]:
    """A row for each key. A key whose measuring raised gets none, so the next run tries it again."""
    lines = options.results.read_text().splitlines() if options.results and options.results.exists() else []
    rows = {row["key"]: row for row in map(json.loads, lines)}
    pool = ThreadPoolExecutor(options.jobs)
    try:
        waiting = {pool.submit(measure, key): key for key in keys if key not in rows}
        for count, future in enumerate(as_completed(waiting), 1):
            key = waiting[future]
            print(f"[{count}/{len(waiting)}] {key}", future.exception() or "", file=sys.stderr)
            if not future.exception():
                rows[key] = {"key": key} | future.result()
                if options.results:
                    with options.results.open("a") as file:
                        print(json.dumps(rows[key]), file=file)
    finally:
        pool.shutdown(cancel_futures=True)
    if missing := [key for key in keys if key not in rows]:
        print(f"NOT MEASURED, and left out of every figure: {', '.join(missing)}\n")
    return [rows[key] for key in keys if key in rows]


def print_table(rows: Sequence[Row]) -> None:
    """Prints Markdown, with the first row's keys as headings."""
    if not rows:
        return
    cells = [list(rows[0]), *([_format_cell(row.get(heading)) for heading in rows[0]] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for line in cells:
        print("|", " | ".join(map(str.ljust, line, widths, strict=True)), "|")
    print()


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{round(value, 2):g}"
    return "" if value is None else " ".join(str(value).split())
