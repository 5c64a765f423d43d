"""What is stored, with its version."""
