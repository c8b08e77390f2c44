"""Crossed random effects of rows and columns: the penalised least squares, and the learning of the penalties."""
