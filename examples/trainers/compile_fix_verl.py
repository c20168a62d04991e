"""A verl agent loop over `compile-fix episode`, and a trainer that applies the step weights."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

import torch
import transfer_queue
from aiohttp import web
from compile_fix_process import run_episode
from tensordict import TensorDict
from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopMetrics, AgentLoopOutput
from verl.experimental.agent_loop.tool_parser import ToolParser
from verl.tools.schemas import OpenAIFunctionToolSchema
from verl.trainer.ppo.v1.trainer_base import TRAINER_REGISTRY
from verl.trainer.ppo.v1.trainer_sync import PPOTrainerSync


class PolicyEndpoint:
    """Serves one rollout's Chat Completions from verl's token server. Sampled tokens are never tokenized again."""

    def __init__(self, agent_loop: AgentLoopBase, sampling_params: dict[str, Any]) -> None:
        self.api_key = uuid.uuid4().hex
        self.token_ids: list[int] = []
        self.mask: list[int] = []  # of the tokens after the first prompt
        self.logprobs: list[float] = []
        self.turns: list[range] = []  # indexes in `mask`
        self.extra_fields: dict[str, Any] = {}
        self._agent_loop, self._sampling_params, self._message_count = agent_loop, sampling_params, 0
        self._parser = ToolParser.get_tool_parser(agent_loop.rollout_config.multi_turn.format, agent_loop.tokenizer)

    async def complete_chat(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {self.api_key}":
            return web.json_response({"error": {"message": "The key is wrong."}}, status=401)
        body = await request.json()
        messages, tools = body["messages"], body["tools"]
        for call in (call for message in messages for call in message.get("tool_calls", ())):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])  # templates need objects
        if not (prompt := await self._create_prompt(messages, tools)):
            return web.json_response({"error": {"message": "The prompt is too long."}}, status=400)
        completion = await self._generate_turn(*prompt)
        self._message_count = len(messages) + 1
        schemas = [OpenAIFunctionToolSchema.model_validate(tool) for tool in tools]
        content, calls = await self._parser.extract_tool_calls(completion, schemas)
        functions = [{"function": {"name": call.name, "arguments": call.arguments}} for call in calls]
        usage = {"prompt_tokens": len(prompt[0]), "completion_tokens": len(completion)}
        choice = {"message": {"content": content, "tool_calls": functions}, "token_ids": completion}
        return web.json_response({"choices": [choice], "usage": usage, "prompt_token_ids": prompt[0]})

    async def _create_prompt(self, messages: list[dict], tools: list[dict]) -> tuple[list[int], list[int], list] | None:
        """Return the next token ids, mask and log-probabilities, or None if they exceed verl's lengths."""
        agent_loop, config = self._agent_loop, self._agent_loop.rollout_config
        if not self.turns:
            token_ids = agent_loop.continuous_token_builder.build_initial_tokens(messages, tools=tools)
            return (token_ids, [], []) if len(token_ids) <= config.prompt_length else None
        merged, mask, logprobs = await agent_loop.ct_merge_context_msg(
            messages[: self._message_count], messages, self.token_ids, self.mask, self.logprobs, tools=tools
        )
        return (merged.token_ids, mask, logprobs) if len(mask) < config.response_length else None

    async def _generate_turn(self, token_ids: list[int], mask: list[int], logprobs: list[float]) -> list[int]:
        max_tokens = self._agent_loop.rollout_config.response_length - len(mask)
        sampling_params = self._sampling_params | {"max_tokens": max_tokens}
        if self._parser.stop_token_ids:
            sampling_params["stop_token_ids"] = [
                *sampling_params.get("stop_token_ids", ()),
                *self._parser.stop_token_ids,
            ]
        output = await self._agent_loop.server_manager.generate(
            request_id=self.api_key, prompt_ids=token_ids, sampling_params=sampling_params
        )
        self.token_ids, self.mask = token_ids + output.token_ids, mask + [1] * len(output.token_ids)
        self.logprobs = logprobs + (output.log_probs or [0.0] * len(output.token_ids))
        self.turns.append(range(len(mask), len(self.mask)))
        latest = {name: value for name, value in output.extra_fields.items() if name == "max_global_steps"}
        self.extra_fields = output.extra_fields | self.extra_fields | latest
        return output.token_ids

    def expand_weights(self, report: dict, sign: str) -> list[float]:
        weights = [0.0] * len(self.mask)
        for indexes, turn in zip(self.turns, report["turns"], strict=False):  # a failed episode reports fewer turns
            weights[indexes.start : indexes.stop] = [turn["weights"][sign]] * len(indexes)
        return weights


class RepairAgentLoop(AgentLoopBase):
    merges_context_messages = True

    def __init__(self, *args: Any, tasks: str, command: Sequence[str] = ("compile-fix", "episode"), **kwargs: Any):
        super().__init__(*args, **kwargs)
        self._tasks, self._command = tasks, command

    async def run(self, sampling_params: dict[str, Any], **row: Any) -> AgentLoopOutput:
        endpoint, application = PolicyEndpoint(self, sampling_params), web.Application(client_max_size=2**28)
        application.router.add_post("/v1/chat/completions", endpoint.complete_chat)
        await (runner := web.AppRunner(application)).setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
            report = await run_episode(self._command, self._tasks, row["extra_info"]["index"], url, endpoint.api_key)
        finally:
            await runner.cleanup()
        if not endpoint.turns:  # verl takes no empty sequence
            endpoint.token_ids, endpoint.mask, endpoint.logprobs = [self.tokenizer.eos_token_id] * 2, [0], [0.0]
        weights = {sign: endpoint.expand_weights(report, sign) for sign in ("positive", "negative")}
        has_reward, prompt_length = report["reward"] is not None, len(endpoint.token_ids) - len(endpoint.mask)
        return AgentLoopOutput(
            prompt_ids=endpoint.token_ids[:prompt_length],
            response_ids=endpoint.token_ids[prompt_length:],
            response_mask=[int(has_reward and weight > 0) for weight in weights["positive"]],
            response_logprobs=endpoint.logprobs,
            reward_score=report["reward"] or 0.0,
            num_turns=2 * len(endpoint.turns),
            metrics=AgentLoopMetrics(),
            extra_fields=endpoint.extra_fields
            | {"token_weights": weights, "has_reward": has_reward, "exit_cause": report["exit_cause"]},
        )


class RepairTrainer(PPOTrainerSync):
    """Multiplies the finished advantages by the step weights, and by 0 in a group with a null reward."""

    def _compute_advantage(self, batch: Any, metrics: dict) -> Any:
        batch = super()._compute_advantage(batch, metrics)
        location = {"keys": batch.keys, "partition_id": batch.partition_id}
        data = transfer_queue.kv_batch_get(**location, select_fields=["uid", "advantages", "extra_fields"])
        rows = list(zip(data["uid"], data["advantages"].unbind(), data["extra_fields"], strict=True))
        undecided_groups = {group for group, _, fields in rows if not fields.get("has_reward", True)}
        weighted = [
            _apply_weights(advantages, fields) * (group not in undecided_groups) for group, advantages, fields in rows
        ]
        output = TensorDict({"advantages": torch.nested.as_nested_tensor(weighted, layout=torch.jagged)}, len(rows))
        return transfer_queue.kv_batch_put(**location, fields=output)


def _apply_weights(advantages: torch.Tensor, extra_fields: dict) -> torch.Tensor:
    weights = extra_fields.get("token_weights")
    if not weights or len(weights["positive"]) != len(advantages):  # a row that verl added as padding
        return advantages
    positive, negative = (advantages.new_tensor(weights[sign]) for sign in ("positive", "negative"))
    return advantages * torch.where(advantages < 0, negative, positive)


# verl treats every trainer mode but "sync" as asynchronous, so a new name cannot be registered.
TRAINER_REGISTRY["sync"] = RepairTrainer
