"""Builds each project with no command given, and looks for the executables and libraries that it should make."""

import argparse
import re
import subprocess
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from bench import harness, suites

MAGIC = (b"\x7fELF", b"!<arch>")
# The names of the binaries in an image's working directory.
LIST = r"find . -type f -exec head -v -c7 {} + | grep -aB1 -E '^(.ELF|!<arch>)' | grep -aoP '==> \K.*(?= <==)'"


def list_binaries(directory: Path) -> set[str]:
    return {path.name for path in directory.rglob("*") if path.is_file() and path.read_bytes().startswith(MAGIC)}


def list_missing(expected: Iterable[str], names: set[str]) -> list[str]:
    return [
        each for each in expected if not any(re.fullmatch(rf"{re.escape(each)}(\.a|\.so.*)?", name) for name in names)
    ]


def replay_dockerfile(dockerfile: Path, source: Path) -> set[str]:
    """The binaries that Docker itself makes from the Dockerfile."""
    built = subprocess.run(
        ["docker", "build", "-q", "--force-rm", "-f", dockerfile, source], capture_output=True, text=True
    )
    if built.returncode:
        return set()
    image = built.stdout.strip()
    try:
        listed = subprocess.check_output(
            ["docker", "run", "--rm", "--network=none", image, "sh", "-c", LIST], text=True
        )
    finally:
        subprocess.run(["docker", "rmi", image], capture_output=True)
    return {Path(line).name for line in listed.splitlines()}


def measure_case(options: argparse.Namespace, name: str) -> harness.Row:
    with suites.open_case(name, options.cases) as case, TemporaryDirectory(prefix="bench-") as directory:
        output = Path(directory)
        no_web = ("--without", "links")
        result = harness.run_product(options, "build", case.repo, "--image", case.image, "--output", output, *no_web)
        made = list_binaries(output)
        if made and options.replay:
            made &= replay_dockerfile(output / "Dockerfile", case.repo)
    absent = list_missing(case.artifacts, made)
    kept = ("outcome", "message", "commands", "packages", "tokens", "cost_usd", "wall")
    return {"right": result["outcome"] == "built" and not absent, "missing": absent} | {
        key: result[key] for key in kept
    }


def main() -> None:
    parser = harness.create_parser(__doc__, default=["scratch"])
    parser.add_argument("--replay", action="store_true", help="count only what the Dockerfile builds again")
    options = harness.parse_options(parser)
    rows = harness.run_all(suites.select_cases(options.names), partial(measure_case, options), options)
    harness.print_table(
        [
            {
                "case": row["key"],
                "right": row["right"],
                "packages": " ".join(row["packages"]),
                "missing": " ".join(row["missing"]),
                "tokens": row["tokens"],
                "seconds": row["wall"],
            }
            for row in rows
        ]
    )
    if rows:
        costs = [row["cost_usd"] for row in rows]
        summary = {
            "right": f"{sum(row['right'] for row in rows)} of {len(rows)}",
            "mean tokens": fmean(row["tokens"] for row in rows),
            "mean cost": "unknown" if None in costs else f"${fmean(costs):.4f}",
            "median seconds": median(row["wall"] for row in rows),
        }
        harness.print_table([summary])


if __name__ == "__main__":
    main()
