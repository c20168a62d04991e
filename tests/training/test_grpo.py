"""Real rollouts and real optimiser steps on the CPU.

SmolLM2-135M cannot repair anything, and a group of equal rewards has no gradient. So the tests script the turns
of some rollouts, and everything after the sampler is as in training.
"""

import importlib.util
import json
import os
import runpy
import subprocess
import sys
from functools import partial
from itertools import groupby
from operator import itemgetter

import pytest

from compile_fix.records import Message
from compile_fix.settings import Settings
from compile_fix.training import signals
from compile_fix.trajectory.store import Store
from tests.conftest import require
from tests.support import ROOT
from tests.support.episodes import EDIT_TOOL, READ, RIGHT, create_broken_project, export_tasks, read_rows, review_patch
from tests.support.models import ModelServer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def format_call(call):
    return f"<tool_call>{json.dumps({'name': call.name, 'arguments': call.arguments})}</tool_call><|im_end|>"


def review_and_score(messages):
    scores = [{"step": step, "score": score, "reason": "Why."} for step, score in ((3, 0), (4, 1))]
    return review_patch(messages) | {"steps": scores}


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    require(importlib.util.find_spec("trl"), "needs the extra `train`")
    directory = tmp_path_factory.mktemp("tasks")
    return export_tasks(directory, create_broken_project(directory / "project"))


def create_trainer(tasks, store, judge_url, openings, *, layers=None, steps=1):
    """Each rollout starts with the next of `openings`. One that starts with None is sampled from the model."""
    import torch
    from datasets import Dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from trl import GRPOConfig

    from compile_fix.training.grpo import RepairTrainer, RolloutFunc

    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    if layers:
        model.model.layers, model.config.num_hidden_layers = model.model.layers[:layers], layers
    model.requires_grad_(False).model.layers[-1].requires_grad_(True)
    scripts = {
        "repairs": [format_call(READ), format_call(RIGHT)],
        "repeats": [format_call(READ)] * 3,
        "overflows": [format_call(READ) + " long" * 1300],
    }
    rank, rank_count = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    unused = list(openings)[rank::rank_count] * steps

    class ScriptedTrainer(RepairTrainer):
        def _generate_single_turn(self, prompts, *arguments):
            return [self.generate_turn(prompt, arguments) for prompt in prompts], None, None

        def generate_turn(self, prompt, arguments):
            turns = tokenizer.decode(prompt).split("<|im_start|>assistant\n")[1:]
            if not turns:  # padding for another rank's batch
                return [tokenizer.eos_token_id]
            name = turns[0].partition(" ")[0] if len(turns) > 1 else unused.pop(0)
            if name in scripts:
                return tokenizer.encode(f"{name} {scripts[name][len(turns) - 1]}")
            return super()._generate_single_turn([prompt], *arguments)[0][0]

    options = GRPOConfig(
        output_dir=str(store.with_name("trained")),
        use_cpu=True,
        bf16=False,
        activation_checkpointing=False,
        num_generations=len(openings),
        per_device_train_batch_size=1,
        gradient_accumulation_steps=len(openings) // rank_count,
        max_completion_length=8,
        max_steps=steps,
        learning_rate=1e-4,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    rollouts = RolloutFunc(tasks, Settings(store=store, sandbox="host", judge_base_url=judge_url), max_length=1300)
    dataset = Dataset.from_list(read_rows(tasks))
    return ScriptedTrainer(
        model, rollout_func=rollouts, processing_class=tokenizer, train_dataset=dataset, args=options
    )


def test_training_updates_weights(tasks, tmp_path):
    with ModelServer(review_and_score) as server:
        trainer = create_trainer(tasks, tmp_path / "store", server.url, ["repairs", None], steps=2)
        weight = trainer.model.model.layers[-1].mlp.down_proj.weight
        before = weight.detach().clone()
        trainer.train()
    logs = [log for log in trainer.state.log_history if "grad_norm" in log]
    assert [(log["reward"], log["grad_norm"] > 0) for log in logs] == [(0.5, True)] * 2
    assert not weight.equal(before)
    episodes = [trajectory for _, trajectory in Store(tmp_path / "store")]
    assert sorted(episode.result.exit_cause for episode in episodes) == ["gave_up"] * 2 + ["submitted"] * 2
    for first, second in (episode.model_turns for episode in episodes):
        so_far = first.metrics.prompt_token_ids + first.metrics.completion_token_ids
        assert second.metrics.prompt_token_ids[: len(so_far)] == so_far


def test_two_ranks_stay_synchronized_with_unequal_episode_lengths(tasks, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launcher += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    with ModelServer(review_and_score) as server:
        command = [*launcher, "-m", "tests.training.two_ranks", tasks, tmp_path, server.url]
        subprocess.run(command, cwd=ROOT, check=True, timeout=900, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    assert first == second == {"calls": [[1, 1]] * len(first["calls"]), "reward": 0.5}
    assert sorted(len(episode.model_turns) for _, episode in Store(tmp_path / "store")) == [2, 3]


def test_example_trains_and_saves_adapter(tasks, tmp_path, monkeypatch):
    """As it is written, but scaled down, on the CPU and on the host."""
    import trl

    config = trl.GRPOConfig
    small = {"num_generations": 2, "gradient_accumulation_steps": 2, "max_completion_length": 4, "max_steps": 1}
    monkeypatch.setattr(trl, "GRPOConfig", lambda **given: config(**given | small, use_cpu=True))
    monkeypatch.setattr("compile_fix.settings.Settings", partial(Settings, sandbox="host", max_steps=1))
    (tmp_path / "tasks.jsonl").write_text(tasks.read_text().replace('"split": "test"', '"split": "train"'))
    monkeypatch.setattr("sys.argv", ["train.py", "tasks.jsonl", MODEL, "--no-bf16"])
    monkeypatch.chdir(tmp_path)
    trainer = runpy.run_path(str(ROOT / "examples/train.py"))["trainer"]
    assert (trainer.state.global_step, len(list(Store(tmp_path / "rollouts")))) == (1, 2)
    assert (tmp_path / "trained/adapter_model.safetensors").is_file()


@pytest.fixture(scope="module")
def batch(tasks, tmp_path_factory):
    """A trainer of the model's first layer, and its rollouts by the name of their script."""
    with ModelServer(review_and_score) as server:
        store = tmp_path_factory.mktemp("batch") / "store"
        trainer = create_trainer(tasks, store, server.url, ["repairs", "repeats", "overflows"], layers=1)
        trainer.model.train()
        trainer.current_gradient_accumulation_steps = 1
        inputs, rows_by_script = read_rows(tasks) + read_rows(tasks) + read_rows(tasks), {}
        for trainer._step in range(3):
            row = trainer._prepare_inputs(inputs)  # shuffled and trimmed, as in training
            rows_by_script[trainer.processing_class.decode(row["completion_ids"][0]).split()[0]] = row
    return trainer, rows_by_script


def compute_turn_gradients(trainer, row, monkeypatch):
    """The gradient of the loss by the log-probability of each token, as one set of values for each turn."""
    kept, original = [], trainer._get_per_token_logps_and_entropies

    def record_logprobs(*arguments, **options):
        kept.extend(original(*arguments, **options))
        kept[0].retain_grad()
        return kept

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "_get_per_token_logps_and_entropies", record_logprobs)
        trainer.model.zero_grad()
        trainer._compute_loss(trainer.model, row).backward()
    runs = groupby(zip(row["completion_ids"][0].tolist(), kept[0].grad[0].tolist(), strict=True), itemgetter(1))
    return [(trainer.processing_class.decode([token for token, _ in run]), -slope) for slope, run in runs if slope]


def test_unit_weights_match_base_trainer_loss(batch):
    from trl import GRPOTrainer

    trainer, row = batch[0], batch[1]["repairs"]
    unit = row | {"token_weights": row["token_weights"].new_ones(row["token_weights"].shape)}
    stock = GRPOTrainer._compute_loss(trainer, trainer.model, row).item()
    assert trainer._compute_loss(trainer.model, unit).item() == stock != 0


def test_masked_rollout_counts_in_baseline_with_zero_gradient(batch, monkeypatch):
    trainer, rows_by_script = batch
    assert compute_turn_gradients(trainer, rows_by_script["overflows"], monkeypatch) == []
    assert not any(parameter.grad.any() for parameter in trainer.model.parameters() if parameter.requires_grad)
    assert rows_by_script["repairs"]["advantages"].item() == pytest.approx(signals.compute_advantages([1, 0, 0])[0])


def test_last_step_route_penalizes_only_last_turn(batch, monkeypatch):
    trainer, row = batch[0], batch[1]["repeats"]
    [(text, gradient)] = compute_turn_gradients(trainer, row, monkeypatch)
    assert (text, gradient < 0, row["tool_mask"][0, -1]) == (f"repeats {format_call(READ)}", True, 1)


def test_step_scores_scale_turn_gradients(batch, monkeypatch):
    trainer, row = batch[0], batch[1]["repairs"]
    (read, weak), (edit, strong) = compute_turn_gradients(trainer, row, monkeypatch)
    assert (read, edit) == (f"repairs {format_call(READ)}", f"repairs {format_call(RIGHT)}")
    assert strong == pytest.approx(10 * weak) and weak > 0
    assert row["token_weights"].sum().item() == pytest.approx(row["tool_mask"].sum().item())


def test_null_reward_excludes_group(tasks, tmp_path):
    trainer = create_trainer(tasks, tmp_path / "store", None, ["repairs", "repeats"], layers=1)
    trainer.model.train()
    output = trainer.rollout_func([read_rows(tasks)[0]["prompt"]] * 2, trainer)
    assert (output["episode_reward"], output["env_mask"]) == ([None, None], [[0], [0]])


def test_encode_continuation_matches_tool_template(tasks):
    from transformers import AutoTokenizer
    from trl.chat_template_utils import qwen2_5_chat_template

    from compile_fix.models.chat import format_chat_message
    from compile_fix.training.policy import ChatTemplate

    tokenizer = AutoTokenizer.from_pretrained(MODEL, chat_template=qwen2_5_chat_template)
    template = ChatTemplate(tokenizer, [tokenizer.eos_token_id], {})
    asked = Message(role="user", content="Repair.")
    prompt = template.encode_prompt([asked], [EDIT_TOOL])
    written = tokenizer.encode(format_call(READ).replace(">{", ">\n{").replace("}<", "}\n<"))
    turn = template.decode_reply(prompt, written, [EDIT_TOOL])
    assert [(call.name, call.arguments) for call in turn.tool_calls] == [(READ.name, READ.arguments)]

    answers = [Message(role="tool", content="int sum"), Message(role="user", content="It fails.")]
    tools = [{"type": "function", "function": EDIT_TOOL.model_dump()}]
    chat = [format_chat_message(message) for message in (asked, turn, *answers)]
    whole = tokenizer.apply_chat_template(chat, tools=tools, add_generation_prompt=True, tokenize=False)
    assert tokenizer.decode(prompt + written + template.encode_continuation(written[-1], answers)) == whole
