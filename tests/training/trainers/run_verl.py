"""Runs in verl's environment: real agent loops and advantages, with a scripted token server."""

import asyncio
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import transfer_queue
from hydra.utils import instantiate
from omegaconf import OmegaConf
from transformers import AutoTokenizer
from verl.experimental.agent_loop.agent_loop import DictConfigWrap
from verl.trainer.ppo.v1.trainer_base import get_trainer_cls
from verl.utils.tensordict_utils import list_of_dict_to_tensordict
from verl.workers.rollout.replica import TokenOutput

job = json.load(sys.stdin)
tokenizer = AutoTokenizer.from_pretrained(job["tokenizer"])
rollout = {"prompt_length": 4000, "response_length": 600, "n": 3, "multi_turn": {"format": "hermes"}}
algorithm = {"use_kl_in_reward": False, "adv_estimator": "grpo", "gamma": 1.0, "lam": 1.0}
config = OmegaConf.create({"actor_rollout_ref": {"rollout": rollout}, "algorithm": algorithm, "data": {}})


async def run_rollout(script):
    async def generate(*, sampling_params, **_):
        token_ids = tokenizer.encode(script.pop(0))[: sampling_params["max_tokens"]]
        return TokenOutput(token_ids=token_ids, log_probs=[-1.0] * len(token_ids))

    agent_loop = instantiate(
        {"_target_": "compile_fix_verl.RepairAgentLoop", "tasks": job["tasks"], "command": job["command"]},
        _partial_=True,
    )(DictConfigWrap(config), SimpleNamespace(generate=generate), tokenizer, None, None, DictConfigWrap(config.data))
    return (await agent_loop.run({}, extra_info={"index": 0})).as_dict()


async def run_group():
    return await asyncio.gather(*map(run_rollout, job["scripts"]))


rows = asyncio.run(run_group())
names = ("response_mask", "rm_scores", "extra_fields")
columns = list_of_dict_to_tensordict([{name: row[name] for name in names} | {"uid": "group"} for row in rows])
keys = [f"group_{index}_0" for index in range(len(rows))]
batch = transfer_queue.KVBatchMeta(keys=keys, tags=[{} for _ in keys], partition_id="train")


def get_columns(*, select_fields, **_):
    return columns.select(*select_fields, strict=False)


def put_columns(*, fields, **_):
    for name, values in fields.items():
        columns[name] = values
    return batch


transfer_queue.kv_batch_get, transfer_queue.kv_batch_put = get_columns, put_columns  # the real queue needs Ray
trainer = object.__new__(get_trainer_cls("sync"))
trainer.config, trainer.use_critic = config, False
trainer._compute_advantage(batch, {})
advantages = columns["advantages"]
results = [
    {
        "reward": row["rm_scores"].sum().item(),
        "exit_cause": row["extra_fields"]["exit_cause"],
        "trained_text": tokenizer.decode(row["responses"][row["response_mask"].bool()]),
        "advantages": list(dict.fromkeys(filter(None, values.tolist()))),
    }
    for row, values in zip(rows, advantages.unbind(), strict=True)
]
Path(sys.argv[1]).write_text(json.dumps(results))
