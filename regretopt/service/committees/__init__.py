"""Committees over HTTP. The organiser has the id, and a member only the invitation and their own interview."""
