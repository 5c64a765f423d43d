"""Drafting an instance for a table."""
