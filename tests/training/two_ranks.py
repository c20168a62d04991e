"""One of two training processes. Its generation is a collective, as under vLLM's server mode or ZeRO-3."""

import json
import sys
from pathlib import Path

from accelerate.utils import gather_object

from tests.training.test_grpo import create_trainer

tasks, directory = map(Path, sys.argv[1:3])
trainer = create_trainer(tasks, directory / "store", sys.argv[3], ["repairs", "repeats"], layers=1)
generate_turns, call_counts = trainer._generate_single_turn, []


def generate_collectively(prompts, *arguments):
    call_counts.append(gather_object([len(prompts)]))
    return generate_turns(prompts, *arguments)


trainer._generate_single_turn = generate_collectively
trainer.train()
result = {"calls": call_counts, "reward": trainer.state.log_history[0]["reward"]}
(directory / f"{trainer.accelerator.process_index}.json").write_text(json.dumps(result))
