"""Kernel estimators: each ballot is smoothed over the rankings near it."""
