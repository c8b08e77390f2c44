"""Convex programs as plain data, perhaps with whole-number variables: solving them, and proving the answer."""
