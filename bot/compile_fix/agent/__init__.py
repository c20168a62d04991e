"""The agent loop that serves every role, and its tools."""

from compile_fix.agent.loop import Agent, Done
from compile_fix.agent.prompts import render_prompt
from compile_fix.agent.session import Session
from compile_fix.agent.tool import Tool, ToolResult, truncate_middle

__all__ = ["Agent", "Done", "Session", "Tool", "ToolResult", "render_prompt", "truncate_middle"]
