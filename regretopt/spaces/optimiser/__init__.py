"""The feasible set of a user's own optimiser, which is known only through the weighted sums that it solves."""
