"""Options that only the user's own function can find, one weighted sum at a time."""
