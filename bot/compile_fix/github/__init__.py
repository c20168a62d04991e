"""GitHub's events and REST API, and the bot's pull requests and comments."""
