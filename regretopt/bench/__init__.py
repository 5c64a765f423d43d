"""Simulated users, benchmark runs and their reports."""
