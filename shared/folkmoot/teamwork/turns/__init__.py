"""One agent's turn: its prompt, its model calls, its tools, and the guards around them."""
