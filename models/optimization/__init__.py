"""Models that state an optimization problem and solve it."""
