"""Follows a run at the terminal: its transcript, and its questions."""
