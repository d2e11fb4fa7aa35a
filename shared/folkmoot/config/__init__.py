"""What the environment and the operator's file say, and the team that they make of a task's request."""
