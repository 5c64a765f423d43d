"""Reads the tables of choice surveys."""
