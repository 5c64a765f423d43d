"""Ways to find the weights and the rival that make a set look worst."""
