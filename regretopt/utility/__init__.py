"""The additive utility model: criteria, value functions, their scale and the polytope of weights."""
