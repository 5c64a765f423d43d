"""What people want: criteria, value functions, the scale and the weight polytope."""
