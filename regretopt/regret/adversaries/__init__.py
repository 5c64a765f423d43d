"""Adversaries: methods that compute a set's max regret, with the weights and the rival option that attain it."""
