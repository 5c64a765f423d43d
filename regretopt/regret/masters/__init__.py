"""Ways to find the set that does best against known witnesses."""
