"""The tasks of a conversation, which feedback may reorder and reassign while they run."""
