"""Trains a model with GRPO on your own broken builds.

    compile-fix export tasks --store store --output tasks.jsonl
    python examples/train.py tasks.jsonl Qwen/Qwen2.5-Coder-7B-Instruct

The defaults are sized for a 7B model on one 80 GB GPU; docs/trainers.md has the arithmetic.
The key in ANTHROPIC_API_KEY or OPENAI_API_KEY selects the judge. Rollouts need a Docker engine.
"""

import argparse
from pathlib import Path

from datasets import Dataset
from peft import LoraConfig
from trl import GRPOConfig

from compile_fix.settings import Settings
from compile_fix.training.grpo import RepairTrainer, RolloutFunc

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("tasks", type=Path)
parser.add_argument("model")
parser.add_argument("--bf16", action=argparse.BooleanOptionalAction, default=True, help="weights and activations")
parser.add_argument("--lora-rank", type=int, default=16, help="0 trains all weights")
parser.add_argument("--vllm", choices=["colocate", "server"], help="default: generate with transformers")
parser.add_argument("--vllm-memory", type=float, default=0.3, help="the share of the GPU for a colocated vLLM")
parser.add_argument("--max-length", type=int, default=12288, help="tokens in a rollout; a longer one is masked")
options = parser.parse_args()

trainer = RepairTrainer(
    options.model,
    rollout_func=RolloutFunc(options.tasks, Settings(store=Path("rollouts")), max_length=options.max_length),
    train_dataset=Dataset.from_json(str(options.tasks)).filter(lambda row: row["extra_info"]["split"] == "train"),
    peft_config=(
        LoraConfig(r=options.lora_rank, lora_alpha=2 * options.lora_rank, target_modules="all-linear")
        if options.lora_rank
        else None
    ),
    args=GRPOConfig(
        output_dir="trained",
        model_init_kwargs={"dtype": "bfloat16" if options.bf16 else "float32"},
        bf16=options.bf16,
        learning_rate=1e-5 if options.lora_rank else 1e-6,
        num_generations=8,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=16,  # two groups for each optimizer step
        max_completion_length=2048,  # of one turn
        use_vllm=bool(options.vllm),
        vllm_mode=options.vllm or "colocate",
        vllm_gpu_memory_utilization=options.vllm_memory,
        vllm_max_model_length=options.max_length,
    ),
)
trainer.train()
trainer.save_model()
