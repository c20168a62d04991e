"""Language models behind one small protocol, and the budget that they share."""

from compile_fix.models.budget import Budget
from compile_fix.models.choice import create_models
from compile_fix.models.protocol import Model, parse_tool_call

__all__ = ["Budget", "Model", "create_models", "parse_tool_call"]
