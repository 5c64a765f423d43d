"""The interview in the terminal, which `regretopt ask` runs."""
