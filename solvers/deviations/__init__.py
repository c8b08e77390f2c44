"""Least absolute deviations of differences: minimum cuts, the dual circulation, and the canonical optimum."""
