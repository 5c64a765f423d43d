"""A randomised check of the guarantee against a brute force. Run it with `python -m tests.guarantee`."""
