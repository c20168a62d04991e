"""From stored episodes to GRPO: collection, labels, rollouts, signals, exports and a trainer."""
