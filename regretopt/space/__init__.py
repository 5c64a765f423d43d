"""The feasible options of a problem, measured on its scale: listed, compiled, or left to a MIP solver."""
