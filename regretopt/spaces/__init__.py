"""The feasible set of a problem. A `Space` works in raw attribute values, and a `ScoredSpace` in features."""
