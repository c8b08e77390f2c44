"""Plackett-Luce and its extensions."""
