"""Certificates: proofs of a regret bound that can be checked without a solver."""
