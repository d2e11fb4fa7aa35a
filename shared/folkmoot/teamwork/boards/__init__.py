"""A board as a run uses it, and agents that work through one."""
