"""The result of a training command, with the items that it excluded."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from compile_fix import log


@dataclass
class Report:
    headline: str = ""
    figures: dict[str, Any] = field(default_factory=dict)
    excluded_counts: Counter[str] = field(default_factory=Counter)  # by reason
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by file, task or run

    def exclude_item(self, name: str, reason: str, detail: object) -> None:
        log.warning("left out", name=name, reason=str(detail))
        self.excluded_counts[reason] += 1
        self.skipped[name] = str(detail)

    def exclude_files(self, skipped: dict[str, str]) -> None:
        self.excluded_counts.update(["unreadable file"] * len(skipped))
        self.skipped |= skipped

    @property
    def message(self) -> str:
        reasons = format_counts(self.excluded_counts)
        return f"{self.headline} Left out: {reasons}." if reasons else self.headline

    def to_json(self) -> dict[str, Any]:
        return {"message": self.message, **self.figures, "left_out": self.excluded_counts, "skipped": self.skipped}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_counts(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common())


def format_reward(reward: float | None) -> str:
    return "null" if reward is None else f"{reward:g}"
