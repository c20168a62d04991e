"""Runs recipes: set-up, edits, builds and packages."""

from compile_fix.workspace.environment import choose_environment, create_stock_environment
from compile_fix.workspace.prepared_image import SetupError
from compile_fix.workspace.sandbox_pool import ConcurrencyLimits
from compile_fix.workspace.workspace import Workspace

__all__ = ["ConcurrencyLimits", "SetupError", "Workspace", "choose_environment", "create_stock_environment"]
