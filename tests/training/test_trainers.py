"""Runs the adapters in examples/trainers with the real packages, from the environments VERL_VENV and VERIFIERS_VENV."""

import importlib.util
import json
import os
import subprocess
from pathlib import Path

import pytest

from compile_fix.training import signals
from tests.support import COMMAND, ROOT, write_files
from tests.support.episodes import ON_HOST, READ, RIGHT, create_broken_project, export_tasks, review_patch
from tests.support.models import ModelServer
from tests.training.test_grpo import MODEL, format_call

REPAIRS, REPEATS = [format_call(READ), format_call(RIGHT)], [format_call(READ)] * 3


def run_trainer(name, directory, **job):
    if not (venv := os.environ.get(f"{name.upper()}_VENV")):
        pytest.skip(f"needs {name.upper()}_VENV")
    tasks = export_tasks(directory, create_broken_project(directory / "project"))
    tasks.write_text(tasks.read_text().replace('"split": "test"', '"split": "train"'))
    env = {"PYTHONPATH": str(ROOT / "examples/trainers"), "POLICY_KEY": "key"}
    with ModelServer(review_patch) as judge:
        job |= {"tasks": str(tasks), "command": [COMMAND, "episode", "--judge-base-url", judge.url, *ON_HOST]}
        command = [Path(venv, "bin/python"), Path(__file__).parent / f"trainers/run_{name}.py", directory / "result"]
        subprocess.run(command, input=json.dumps(job), text=True, check=True, env=os.environ | env)
    repaired, repeated, *others = json.loads((directory / "result").read_text())
    assert (repaired["reward"], repaired["trained_text"]) == (1, "".join(REPAIRS))
    assert (repeated["reward"], repeated["exit_cause"], repeated["trained_text"]) == (0, "repetition", REPEATS[-1])
    return repaired, repeated, *others


@pytest.fixture
def tokenizer_directory(tmp_path):
    """A small tokenizer with Qwen's template and tool tokens."""
    if not {"VERL_VENV", "VERIFIERS_VENV"} & os.environ.keys():
        pytest.skip("needs VERL_VENV or VERIFIERS_VENV")
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    template = Path(importlib.util.find_spec("trl").origin).parent / "chat_templates/qwen2_5.jinja"
    config = json.dumps({"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "<|im_end|>"})
    directory = write_files(
        tmp_path / "tokenizer", {"tokenizer_config.json": config, "chat_template.jinja": template.read_text()}
    )
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.add_tokens([f"<{slash}{tag}>" for tag in ("tool_call", "tool_response", "think") for slash in ("", "/")])
    tokenizer.save(str(directory / "tokenizer.json"))
    return str(directory)


def test_verl_adapter_returns_rewards_masks_and_advantages(tmp_path, tokenizer_directory):
    scripts = [REPAIRS, REPEATS, [format_call(READ).removesuffix("<|im_end|>") + " long" * 600]]
    repaired, repeated, overflowed = run_trainer("verl", tmp_path, tokenizer=tokenizer_directory, scripts=scripts)
    positive, negative, _ = signals.compute_advantages([1, 0, 0])
    assert 0 < repaired["advantages"][0] < positive < repaired["advantages"][1]
    assert repeated["advantages"] == [pytest.approx(negative, rel=1e-3)]
    assert (overflowed["exit_cause"], overflowed["trained_text"], overflowed["advantages"]) == (
        "context_overflow",
        "",
        [],
    )


def test_verifiers_adapter_returns_rewards_masks_and_weights(tmp_path, tokenizer_directory):
    repaired, repeated = run_trainer("verifiers", tmp_path, tokenizer=tokenizer_directory, scripts=[REPAIRS, REPEATS])
    assert 0 < repaired["weights"][0] < 1 < repaired["weights"][1]
    assert repeated["weights"] == [1]
