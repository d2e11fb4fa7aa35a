"""Shows a run as it goes or as it went, and puts its questions to the person at the terminal."""
