"""Runs in mini-swe-agent's environment: one task in a container that already runs. Prints how it ended."""

import json
import os
import sys

from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.docker import DockerEnvironment
from minisweagent.models.litellm_model import LitellmModel

container, root, model_name, base_url, task = sys.argv[1:]


class Borrowed(DockerEnvironment):
    def _start_container(self) -> None:
        self.container_id = container

    def cleanup(self) -> None:
        """The benchmark still has to read the patch out."""


config = get_config_from_spec("mini.yaml")
config["model"]["model_kwargs"] |= {"api_base": base_url, "api_key": os.environ.get("OPENAI_API_KEY") or "none"}
agent = DefaultAgent(
    LitellmModel(
        model_name=f"openai/{model_name}", cost_tracking="ignore_errors", context_window=200_000, **config["model"]
    ),
    Borrowed(image="", cwd=root, timeout=600, **config["environment"]),
    **config["agent"] | {"step_limit": 30},
)
status = agent.run(task)["exit_status"]
responses = [message["extra"]["response"] for message in agent.messages if "response" in message.get("extra", {})]
tokens = sum(response["usage"][kind] for response in responses for kind in ("prompt_tokens", "completion_tokens"))
print(json.dumps({"status": status, "calls": agent.n_calls, "tokens": tokens}))
