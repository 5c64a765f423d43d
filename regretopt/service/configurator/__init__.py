"""A model's parts as a customer picks them, and what stands in the way of a pick."""
