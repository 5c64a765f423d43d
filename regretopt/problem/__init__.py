"""What a problem is: variables, constraints, criteria and the weight polytope. No solver, no I/O."""
