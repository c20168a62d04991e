"""What changed in a project's dependencies, and what their new API is."""
