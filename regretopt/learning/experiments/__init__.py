"""Designed experiments that learn preferences from context, after Zhou and Yu."""
