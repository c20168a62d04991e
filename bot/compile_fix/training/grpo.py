"""TRL's GRPO, with rollouts from compile-fix's own loop and the three signals applied to them.

TRL has no option for token weights, so two of its private methods are extended, and its version is pinned.
"""

import uuid
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import batched, groupby, repeat
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from trl import GRPOTrainer

from compile_fix import log
from compile_fix.errors import InfrastructureError, InvalidInputError
from compile_fix.settings import Settings
from compile_fix.training import signals
from compile_fix.training.policy import ChatTemplate, Policy, Sample, Sampler, Tokens
from compile_fix.training.replay import TaskNotReproducibleError
from compile_fix.training.runner import Group, RolloutLimits, RolloutRunner, create_thread_pool
from compile_fix.training.tasks import TaskRecord, parse_task_id, read_tasks
from compile_fix.trajectory.document import Rollout, Trajectory


class RolloutFunc:
    """A `rollout_func`. In addition to TRL's own keys, it returns `episode_reward` and `token_weights`."""

    def __init__(
        self, tasks: Path, settings: Settings, limits: RolloutLimits | None = None, *, max_length: int | None = None
    ) -> None:
        """A rollout of more than `max_length` tokens is masked, like one that exceeds the model's own limit."""
        self._max_length = max_length
        self._records = {record.id: record for record in read_tasks(tasks)}
        limits = replace(limits or RolloutLimits(), is_machine_wide=True)
        self._runner = RolloutRunner(settings.replace(model="none"), limits, scores_steps=True)
        self._has_succeeded = False
        if not self._runner.judge:
            log.warning("without a judge's model, only a patch that equals the reference can earn a full reward")

    def __call__(self, prompts: list[Any], trainer: Any) -> dict[str, list[Any]]:
        size = trainer.num_generations if trainer.model.training else trainer.num_generations_eval
        ids = [parse_task_id(prompt) for prompt in prompts]
        if unknown_ids := set(ids) - self._records.keys():
            raise InvalidInputError(f"The dataset has the task {min(unknown_ids)}, which the file `tasks` lacks.")
        policies, trajectories = self._run_rollouts(ids, size, trainer)
        rewards = [signals.get_reward(trajectory) if trajectory else None for trajectory in trajectories]

        # A group may be spread over several processes.
        start = trainer.accelerator.process_index * len(prompts)
        advantages = _compute_advantages(gather_object(rewards), size)[start : start + len(prompts)]
        items = zip(policies, trajectories, advantages, strict=True)
        rows = [_create_row(*item, trainer.eos_token_ids[0]) for item in items]
        return {key: [row[key] for row in rows] for key in rows[0]}

    def _run_rollouts(self, ids: list[str], size: int, trainer: Any) -> tuple[list[Policy], list[Trajectory | None]]:
        def generate_samples(prompts: list[Tokens]) -> list[Sample]:
            completions, logprobs, _ = trainer._generate_single_turn(prompts, None, 1)
            return list(zip(completions, logprobs or [[]] * len(prompts), strict=True))

        config = trainer.accelerator.unwrap_model(trainer.model).config
        template = ChatTemplate(trainer._tokenizer, trainer.eos_token_ids, trainer.chat_template_kwargs)
        sampler = Sampler(generate_samples, trainer.eos_token_ids[:1], gather_object)
        lengths = [config.get_text_config().max_position_embeddings, self._max_length]
        lengths += [trainer.args.vllm_max_model_length] if trainer.use_vllm else []
        max_prompt_tokens = min(filter(None, lengths)) - trainer.max_completion_length
        policies = [Policy(config.name_or_path, template, sampler, max_prompt_tokens) for _ in ids]

        offset = trainer.accelerator.process_index * len(ids)
        groups = groupby(range(len(ids)), lambda index: ((offset + index) // size, ids[index]))
        with create_thread_pool(len(ids)) as pool:
            runs = [
                pool.submit(self._run_group, self._records[id], [policies[index] for index in indexes])
                for (_, id), indexes in groups
            ]
            try:
                sampler.serve_requests(until=lambda: all(map(Future.done, runs)))
            finally:
                sampler.close()
        return policies, [trajectory for run in runs for trajectory in run.result()]

    def _run_group(self, record: TaskRecord, policies: list[Policy]) -> Sequence[Trajectory | None]:
        """Return the episode of each of `policies`, or None for each if the task cannot be run."""
        group_id, size = uuid.uuid4().hex[:16], len(policies)
        group = Group(record, tuple(Rollout(group=group_id, index=index, size=size) for index in range(size)))
        try:
            trajectories = sorted(self._runner.run_group(group, policies=policies), key=attrgetter("trajectory_id"))
        except (TaskNotReproducibleError, InfrastructureError) as error:
            # One failing task must not end a long run, but a failure before any success is reported at once.
            if isinstance(error, InfrastructureError) and not self._has_succeeded:
                raise
            log.warning("cannot run the task", task=record.id, reason=str(error))
            return [None] * size
        self._has_succeeded = True
        return trajectories


def _compute_advantages(rewards: list[float | None], size: int) -> list[float | None]:
    groups = [signals.compute_advantages(group) for group in batched(rewards, size, strict=False)]
    if None in groups:
        log.warning("left out groups with a null reward", count=groups.count(None))
    return [advantage for group in groups for advantage in group or repeat(None, size)]


def _create_row(policy: Policy, trajectory: Trajectory | None, advantage: float | None, pad_id: int) -> dict[str, Any]:
    if advantage is None or not (trajectory and policy.turns):
        prompt = completion = [pad_id]  # TRL takes no empty sequence
        logprobs = weights = [0.0]
    else:
        start = policy.turns[0].start
        prompt, completion, logprobs = policy.tokens[:start], policy.tokens[start:], policy.logprobs[start:]
        weights = policy.expand_weights(signals.compute_weights(trajectory, advantage))[start:]
    return {
        "prompt_ids": prompt,
        "completion_ids": completion,
        "logprobs": logprobs,
        "env_mask": [int(weight > 0) for weight in weights],
        "token_weights": weights,
        "episode_reward": signals.get_reward(trajectory) if trajectory and advantage is not None else None,
    }


def repair_reward(episode_reward: list[float | None], **_: Any) -> list[float | None]:
    return episode_reward


class RepairTrainer(GRPOTrainer):  # type: ignore[misc]
    """Multiplies each token's finished advantage by its weight, which leaves the group's statistics as they are."""

    def __init__(self, model: Any, *, rollout_func: Any, **options: Any) -> None:
        super().__init__(model, reward_funcs=repair_reward, rollout_func=rollout_func, **options)

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        # TRL has put the rollouts' other keys in `inputs`. As a tensor in the batch, they are shuffled with their rows.
        width = batch["completion_ids"].size(1)
        padded = [row["token_weights"] + [0.0] * (width - len(row["token_weights"])) for row in inputs]
        return batch | {"token_weights": torch.tensor(padded, device=batch["advantages"].device)}

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Any:
        # TRL trims the padding of each micro-batch, but only in the tensors that it knows.
        weights = inputs["token_weights"][:, : inputs["completion_ids"].size(1)]
        return super()._compute_loss(model, inputs | {"advantages": inputs["advantages"].unsqueeze(1) * weights})
