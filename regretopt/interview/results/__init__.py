"""The recommendation, its bound and its explanation."""
