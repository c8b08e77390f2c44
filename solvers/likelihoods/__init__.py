"""Likelihoods of scores: their integrals, and how to maximise or sample them."""
