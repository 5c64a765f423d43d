"""A model compiled once into a d-DNNF circuit, on which optimising, counting and sampling each take one pass.

d-DNNF is deterministic, decomposable negation normal form (Darwiche), here smooth and over many-valued variables.
"""
