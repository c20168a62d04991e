"""Repairs the cases of the suites in bench/cases/README.md, grades each patch, and prints the figures."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

from bench import grading, harness, suites
from bench.harness import Row
from bench.peers import fixits, mini
from bench.solver_result import SolverResult
from bench.suites import Case

FIXED_SECONDS = 3  # the time target is this, plus a number of clean builds


def solve_with_product(case: Case, options: argparse.Namespace) -> SolverResult:
    with TemporaryDirectory(prefix="bench-") as scratch:
        output = Path(scratch, "fix.patch")
        result = harness.run_product(
            options, "fix", case.repo, "--build", case.build, "--image", case.image, "--output", output
        )
        patch = output.read_bytes() if result["outcome"] == "fixed" else b""
    return SolverResult(
        patch, result["wall"], f"{result['outcome']}: {result['message']}", result["model_calls"], result["tokens"]
    )


def solve_with_reference(case: Case, options: argparse.Namespace) -> SolverResult:
    """Checks the grading itself."""
    assert case.reference
    return SolverResult(case.reference.read_bytes(), 0)


SOLVERS = {
    "compile-fix": solve_with_product,
    "fix-its": fixits.solve_case,
    "mini-swe-agent": mini.solve_case,
    "reference": solve_with_reference,
}


def measure_case(key: str, options: argparse.Namespace) -> Row:
    with suites.open_case(key.split()[0], options.cases) as case:
        attempt = SOLVERS[options.solver](case, options)
        grade = grading.grade_patch(case, attempt.patch) if attempt.patch else None
        return {
            "case": case.name,
            "grade": "declined" if grade is None else "right" if grade.right else "wrong",
            "seconds": round(attempt.seconds, 2),
            "clean build": grade and grade.build_seconds,
            "calls": attempt.model_calls,
            "tokens": attempt.tokens,
            "lines": grading.count_changed_lines(attempt.patch),
            "reference's": grading.count_changed_lines(solve_with_reference(case, options).patch),
            "note": (grade and grade.reason) or attempt.note,
            "patch": attempt.patch.decode("latin-1"),
        }


def summarize_suite(suite: str, rows: list[Row]) -> Row:
    """Times and sizes are of the right patches; calls and tokens are of every case."""
    right = [row for row in rows if row["grade"] == "right"]

    def compute_median(value: Callable[[Row], float]) -> float | None:
        return median(map(value, right)) if right else None

    return {
        "suite": suite,
        **{grade: sum(row["grade"] == grade for row in rows) for grade in ("right", "wrong", "declined")},
        "median s": compute_median(lambda row: row["seconds"]),
        "median clean build s": compute_median(lambda row: row["clean build"]),
        f"median clean builds past {FIXED_SECONDS} s": compute_median(
            lambda row: max(row["seconds"] - FIXED_SECONDS, 0) / row["clean build"]
        ),
        "mean calls": float(mean(row["calls"] for row in rows)),
        "mean tokens": float(mean(row["tokens"] for row in rows)),
        "median lines": compute_median(lambda row: row["lines"]),
        "reference's": compute_median(lambda row: row["reference's"]),
    }


def print_report(rows: list[Row]) -> None:
    shown = ({key: value for key, value in row.items() if key not in ("key", "patch")} for row in rows)
    harness.print_table([row | {"note": row["note"][:90]} for row in shown])
    by_suite: dict[str, list[Row]] = {}
    for row in rows:
        by_suite.setdefault(row["case"].partition("/")[0], []).append(row)
    harness.print_table([summarize_suite(*suite) for suite in by_suite.items()])


def main() -> None:
    parser = harness.create_parser(__doc__)
    parser.add_argument("--solver", choices=SOLVERS, default="compile-fix")
    options = harness.parse_options(parser)
    names = [name for name in suites.select_cases(options.names) if not name.startswith("scratch/")]
    if not names:
        sys.exit("The scratch suite has nothing to repair; `python -m bench.scratch` runs it.")
    model = options.model or ("a model" if options.base_url else "no model")
    keys = [f"{name} by {options.solver} with {model}" for name in names]
    print_report(harness.run_all(keys, partial(measure_case, options=options), options))


if __name__ == "__main__":
    main()
