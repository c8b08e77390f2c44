"""Likelihoods of scores: their integrals, and how to climb or sample them."""
