"""One language-neutral model of source files, symbols and diffs, shared by fixers, guards and prompts."""
