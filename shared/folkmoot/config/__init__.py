"""What the environment and the operator's file say."""
