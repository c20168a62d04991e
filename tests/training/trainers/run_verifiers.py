"""Runs in verifiers' environment: its agent, interception server and training client, with a scripted engine."""

import asyncio
import json
import sys
from pathlib import Path

import verifiers.v1 as vf
from aiohttp import web
from tokenizers import Tokenizer
from verifiers.v1.utils.loaders import load_taskset, taskset_config_type

PLUGIN = "compile-fix-verifiers"
job = json.load(sys.stdin)
tokenizer = Tokenizer.from_file(f"{job['tokenizer']}/tokenizer.json")


async def run_rollout(task, script):
    async def generate(request):
        token_ids = tokenizer.encode(script.pop(0)).ids
        logprobs = {"content": [{"token": f"token_id:{id}", "logprob": -1.0} for id in token_ids]}
        choice = {"index": 0, "token_ids": token_ids, "logprobs": logprobs, "finish_reason": "stop"}
        return web.json_response({"request_id": "request", "choices": [choice]})

    application = web.Application()
    application.router.add_post("/inference/v1/generate", generate)
    await (runner := web.AppRunner(application)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    client = {"type": "train", "base_url": url, "api_key_var": "POLICY_KEY", "renderer": {"name": "qwen3"}}
    harness = {"id": PLUGIN, "command": job["command"]}
    config = vf.AgentConfig(model=job["tokenizer"], client=client, harness=harness, runtime={"type": "subprocess"})
    async with vf.make_agent(config) as agent:
        trace = await agent.run(task)
    await runner.cleanup()
    assert not trace.errors, trace.errors
    [branch] = trace.branches
    return {
        "reward": trace.reward,
        "exit_cause": trace.info["compile_fix"]["exit_cause"],
        "trained_text": tokenizer.decode(branch.token_ids[branch.sampled_mask].tolist(), skip_special_tokens=False),
        "weights": list(dict.fromkeys(filter(None, branch.loss_weights("step_positive").tolist()))),
    }


async def run_group():
    [task] = load_taskset(taskset_config_type(PLUGIN)(id=PLUGIN, tasks=job["tasks"]))
    return await asyncio.gather(*(run_rollout(task, script) for script in job["scripts"]))


Path(sys.argv[1]).write_text(json.dumps(asyncio.run(run_group())))
