"""A model in cvxpy or Pyomo, and the way back from what a user adds to it."""
