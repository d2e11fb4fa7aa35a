"""Submits a file of tasks, and shows how far it is."""
