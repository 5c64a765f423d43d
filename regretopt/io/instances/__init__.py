"""The instance file and its sections."""
