"""The feasible options of a problem: listed, compiled, or left to a MIP solver."""
