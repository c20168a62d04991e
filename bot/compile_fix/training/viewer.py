"""Shows an episode or a store, as text or as one self-contained page."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from compile_fix.training.report import format_count, format_counts, format_reward
from compile_fix.training.tasks import detect_language
from compile_fix.trajectory.document import Conversation, Trajectory
from compile_fix.trajectory.store import Store, load_trajectory, replace_atomically

MAX_EPISODES_PER_PAGE = 500
MAX_LINES_PRINTED = 12


@dataclass
class Overview:
    """Totals of any number of episodes. Only the latest are kept, and only by name."""

    episodes: int = 0
    tokens: int = 0
    cost_usd: float = 0
    unpriced: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    rewards: Counter[str] = field(default_factory=Counter)
    by_break_cause: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    by_exit_cause: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    by_language: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    skipped: dict[str, str] = field(default_factory=dict)
    latest: list[tuple[str, Path]] = field(default_factory=list)

    @classmethod
    def from_path(cls, path: Path) -> Overview:
        store = Store(path) if path.is_dir() else None
        overview = cls(skipped=store.skipped if store else {})
        for file, trajectory in store or [(path, load_trajectory(path))]:
            overview._add_trajectory(file, trajectory)
        return overview

    def _add_trajectory(self, file: Path, trajectory: Trajectory) -> None:
        result, totals = trajectory.result, trajectory.totals
        self.episodes += 1
        self.tokens += totals.total_prompt_tokens + totals.total_completion_tokens
        self.cost_usd += totals.total_cost_usd or 0
        self.unpriced += totals.total_cost_usd is None
        self.outcomes[result.outcome] += 1
        self.rewards[format_reward(trajectory.reward)] += 1
        self.by_break_cause[result.break_cause or "none"][result.outcome] += 1
        self.by_exit_cause[result.exit_cause or "none"][result.outcome] += 1
        self.by_language[detect_language(result.task) if result.task else "unknown"][result.outcome] += 1
        keep = heapq.heappush if len(self.latest) < MAX_EPISODES_PER_PAGE else heapq.heappushpop
        keep(self.latest, (trajectory.facts.started, file))

    @property
    def message(self) -> str:
        unpriced = f", not counting {self.unpriced:,} of unknown price" if self.unpriced else ""
        return f"{format_count(self.episodes, 'episode')}, {self.tokens:,} tokens, ${self.cost_usd:.2f}{unpriced}."

    @property
    def tables(self) -> dict[str, dict[str, Counter[str]]]:
        return {"Break cause": self.by_break_cause, "Exit cause": self.by_exit_cause, "Language": self.by_language}

    def to_json(self) -> dict[str, Any]:
        """The attribute names are the keys of `show --json`."""
        return {"message": self.message} | {name: value for name, value in vars(self).items() if name != "latest"}


def format_overview(overview: Overview) -> str:
    outcomes, rewards = format_counts(overview.outcomes), format_counts(overview.rewards)
    lines = [overview.message, f"Outcomes: {outcomes}", f"Rewards: {rewards}"]
    for title, rows in overview.tables.items():
        lines += ["", title, *(f"  {cause:<22}{format_counts(outcomes)}" for cause, outcomes in sorted(rows.items()))]
    return "\n".join(lines if overview.episodes else lines[:1])


def format_episode(trajectory: Trajectory) -> str:
    result, facts = trajectory.result, _list_facts(trajectory)
    lines = [f"{result.outcome}: {result.message}", *(f"  {name}: {value}" for name, value in facts)]
    for conversation in (trajectory, *trajectory.subagent_trajectories):
        lines += ["", f"== {_get_role(conversation)} ==", *_format_turns(conversation)]
    if patch := _format_patch(trajectory):
        lines += ["", "== patch ==", patch]
    return "\n".join(lines)


def write_page(overview: Overview, output: Path) -> None:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(facts=_list_facts, role=_get_role, patch=_format_patch, reward=format_reward)
    template = environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
    episodes = (load_trajectory(file) for _, file in sorted(overview.latest, reverse=True))
    with replace_atomically(output) as temporary, temporary.open("w", encoding="utf-8", errors="replace") as page:
        page.writelines(template.generate(overview=overview, episodes=episodes))


def _format_turns(conversation: Conversation) -> Iterator[str]:
    for turn in conversation.steps:
        score = f", score {turn.score.value:.2f}: {turn.score.reason}" if turn.score else ""
        yield f"{turn.step_id}. {turn.model_name or turn.source}{score}"
        blocks = [("", turn.message), *(("> ", call.text) for call in turn.tool_calls or ())]
        for prefix, text in [*blocks, *(("| ", output.content) for output in turn.outputs)]:
            lines = text.splitlines()
            if len(lines) > MAX_LINES_PRINTED:
                lines[MAX_LINES_PRINTED:] = [f"[{len(lines) - MAX_LINES_PRINTED} more lines]"]
            yield from (f"   {prefix}{line}" for line in lines)


def _list_facts(trajectory: Trajectory) -> list[tuple[str, object]]:
    result, label, totals = trajectory.result, trajectory.label, trajectory.totals
    verdict = label.verdict or result.verdict
    facts = {
        "source": result.task and f"{result.task.source.repository} {result.task.source.commit[:10]}".strip(),
        "language": result.task and detect_language(result.task),
        "break cause": result.break_cause,
        "exit cause": result.exit_cause,
        "reward": format_reward(trajectory.reward),
        "verdict": verdict and " ".join(verdict.reasons),
        "tokens": totals.total_prompt_tokens + totals.total_completion_tokens,
        "cost": "unknown" if totals.total_cost_usd is None else f"${totals.total_cost_usd:.4f}",
        "pull request": trajectory.facts.notes.get("pull_request"),
        "merged": {True: "yes", False: "no", None: ""}[label.merged],
        "fixed by": label.fixed_by,
    }
    return [(name, value) for name, value in facts.items() if value]


def _get_role(conversation: Conversation) -> str:
    return conversation.agent.extra.get("role", "solver")


def _format_patch(trajectory: Trajectory) -> str:
    candidate = trajectory.result.candidate
    return candidate.patch.decode(errors="replace").replace("\r\n", "\n") if candidate else ""
