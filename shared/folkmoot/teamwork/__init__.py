"""What patterns are written with, and what runs and forks them. None of it does I/O."""
