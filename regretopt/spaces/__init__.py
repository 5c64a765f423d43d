"""The feasible options of a problem. A `Space` knows their raw values, and a `ScoredSpace` adds their features."""
