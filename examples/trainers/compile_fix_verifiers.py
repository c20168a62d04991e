"""A verifiers taskset and harness over `compile-fix episode`. Their id is `compile-fix-verifiers`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy
import verifiers.v1 as vf
from compile_fix_process import run_episode
from verifiers.v1.runtimes import ProgramResult

__all__ = ["RepairHarness", "RepairTaskset"]


class RepairData(vf.TaskData):
    tasks: str
    row_index: int


class RepairTask(vf.Task[RepairData]):
    @vf.reward
    async def repair_reward(self, trace: vf.Trace) -> float:
        if (reward := trace.info["compile_fix"]["reward"]) is None:
            raise ValueError("The patch builds but was not reviewed; add --judge-model to the harness's command.")
        return reward


class RepairTasksetConfig(vf.TasksetConfig):
    tasks: Path = Path("tasks.jsonl")
    split: Literal["train", "test"] = "train"


class RepairTaskset(vf.Taskset[RepairTask, RepairTasksetConfig]):
    def load(self) -> Iterator[RepairTask]:
        path = self.config.tasks.resolve()
        with path.open(encoding="utf-8") as lines:
            for index, row in enumerate(map(json.loads, filter(str.strip, lines))):
                if row["extra_info"]["split"] == self.config.split:
                    identity = {"id": row["extra_info"]["task_id"], "tasks": str(path), "row_index": index}
                    yield RepairTask(RepairData(prompt=row["prompt"][-1]["content"], **identity), self.config.task)


class RepairHarnessConfig(vf.HarnessConfig):
    dialect: Literal["chat_completions"] = "chat_completions"
    command: tuple[str, ...] = ("compile-fix", "episode")


class RepairHarness(vf.Harness[RepairHarnessConfig]):
    """Use the `subprocess` runtime: compile-fix runs the policy's commands in its own Docker sandbox."""

    NEEDS_CONTAINER = EXECUTES_CODE = False

    async def launch(
        self, ctx: Any, trace: vf.Trace, runtime: Any, endpoint: str, secret: str, mcp_urls: Any, data: RepairData
    ) -> ProgramResult:
        command = [*self.config.command, "--model", ctx.model]
        report = await run_episode(command, data.tasks, data.row_index, endpoint, secret)
        weights = [turn["weights"] for turn in report["turns"]]
        trace.info["compile_fix"] = {name: report[name] for name in ("reward", "route", "exit_cause")}
        trace.info["compile_fix"]["weights"] = weights
        for index, node in enumerate(node for node in trace.nodes if node.sampled):
            _apply_weights(node, weights[index] if index < len(weights) else {"positive": 0, "negative": 0})
        return ProgramResult(exit_code=0, stdout="", stderr="")


def _apply_weights(node: Any, weights: dict[str, float]) -> None:
    """Mask a turn of weight 0, and add the weights as the loss-weight streams `step_positive` and `step_negative`."""
    if not weights["positive"]:
        node.mask, node.logprobs = numpy.zeros_like(node.mask), node.logprobs[:0]
    node.loss_weights = {f"step_{sign}": node.mask.astype(numpy.float32) * value for sign, value in weights.items()}
