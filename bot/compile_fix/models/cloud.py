"""Amazon Bedrock, Google Vertex AI and Microsoft Azure. Each SDK client finds its cloud's standard credentials."""

import os
from collections.abc import Sequence
from typing import Any, ClassVar

from compile_fix.models.messages import MessagesAdapter
from compile_fix.models.protocol import Json
from compile_fix.models.responses import ResponsesAdapter
from compile_fix.records import Message, ToolSpec

AZURE_API_VERSION = "2025-04-01-preview"


class CloudMessagesAdapter(MessagesAdapter):
    client_name: ClassVar[str]

    def create_resource(self) -> Any:
        return getattr(self.sdk, self.client_name)(base_url=self.endpoint, max_retries=0).messages

    def create_request(self, messages: Sequence[Message], tools: Sequence[ToolSpec], schema: Json | None) -> Json:
        """Move `cache_control` to the last block, which is the form that every cloud accepts."""
        request = super().create_request(messages, tools, schema)
        if cache_control := request.pop("cache_control", None):
            blocks = request["messages"][-1]["content"]
            blocks[-1] = blocks[-1] | {"cache_control": cache_control}
        return request


class BedrockAdapter(CloudMessagesAdapter):
    client_name, key_name = "AnthropicBedrock", "the AWS credentials"


class VertexAdapter(CloudMessagesAdapter):
    client_name, key_name = "AnthropicVertex", "the Google Cloud credentials"


class FoundryAdapter(CloudMessagesAdapter):
    client_name, key_name = "AnthropicFoundry", "ANTHROPIC_FOUNDRY_API_KEY"


class AzureAdapter(ResponsesAdapter):
    key_name = "AZURE_OPENAI_API_KEY"

    def create_client(self) -> Any:
        """Only the host of the base URL counts, since the portal shows it with various paths."""
        version = self.query.get("api-version") or os.environ.get("OPENAI_API_VERSION") or AZURE_API_VERSION
        endpoint = self.endpoint and self.endpoint.partition("/openai/")[0].removesuffix("/openai")
        return self.sdk.AzureOpenAI(azure_endpoint=endpoint, api_version=version, max_retries=0)
