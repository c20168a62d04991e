"""Copies a working tree, and finds the change in its git history that broke the build."""
