"""Makes of a task's request, under the operator's rules, a team with nothing left open."""
