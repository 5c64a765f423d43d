"""Logits, populations and priors fitted to recorded choices."""
