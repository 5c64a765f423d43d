"""What follows from a person's statements: the feasible set, the utility model and the weights."""
