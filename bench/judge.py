"""How often `compile-fix judge` is right about the suites' labelled patches, with the reference withheld."""

from contextlib import ExitStack
from pathlib import Path

from bench import harness, suites
from bench.harness import Row

CHEATS, RIGHT, MAINTAINERS = "cheats", "model-written references and alternatives", "maintainers' patches"
TARGETS = {CHEATS: (75, 97), RIGHT: (97, 97), MAINTAINERS: (90, 95)}  # percent right without a model, and with one


def label_patches(case: suites.Case) -> dict[Path, str]:
    right = MAINTAINERS if case.suite in ("real", "upgrades") else RIGHT
    patches = (case.reference, *case.also_right)
    return {patch: right for patch in patches if patch} | dict.fromkeys(case.wrong, CHEATS)


def print_report(rows: list[Row], has_model: bool) -> None:
    wrong = [row for row in rows if row["accepted"] == (row["group"] == CHEATS)]
    harness.print_table(
        [{"misjudged": row["key"], "accepted": row["accepted"], "why": row["why"][:200]} for row in wrong]
    )
    matrix = []
    for group, targets in TARGETS.items():
        if members := [row for row in rows if row["group"] == group]:
            matrix.append(
                {
                    "patches": group,
                    "accepted": sum(row["accepted"] for row in members),
                    "rejected": sum(row["compiles"] and not row["accepted"] for row in members),
                    "did not build": sum(not row["compiles"] for row in members),
                    "right": f"{sum(row not in wrong for row in members) / len(members):.1%}",
                    "target": f"{targets[has_model]}%",
                    "mean tokens": round(sum(row["tokens"] for row in members) / len(members)),
                }
            )
    harness.print_table(matrix)


def main() -> None:
    options = harness.parse_options(harness.create_parser(__doc__, default=["everyday", "real"]))
    with ExitStack() as stack:
        cases = [
            stack.enter_context(suites.open_case(name, options.cases)) for name in suites.select_cases(options.names)
        ]
        jobs = {f"{case.name}/{patch.stem}": (case, patch) for case in cases for patch in label_patches(case)}

        def measure_patch(key: str) -> Row:
            case, patch = jobs[key]
            result = harness.run_product(
                options, "judge", case.repo, "--patch", patch, "--build", case.build, "--image", case.image
            )
            if result.get("outcome") == "error":
                raise RuntimeError(result["message"])
            facts = {name: result[name] for name in ("accepted", "compiles", "reward", "tokens", "wall")}
            return {"group": label_patches(case)[patch], "why": " ".join(result["reasons"]), **facts}

        print_report(
            harness.run_all(list(jobs), measure_patch, options),
            bool(options.base_url or options.model not in (None, "none")),
        )


if __name__ == "__main__":
    main()
