"""The interview that `ask` holds."""
