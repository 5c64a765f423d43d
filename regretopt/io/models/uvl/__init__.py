"""Reads the Universal Variability Language (UVL): `outline` parses it, and `reader` builds the model."""
