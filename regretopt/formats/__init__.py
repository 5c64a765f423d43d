"""Readers: each turns one file format into the terms of regretopt.problem."""
