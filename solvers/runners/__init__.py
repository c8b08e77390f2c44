"""Running other people's solvers through cvxpy, Pyomo and highspy, and the catalogue of those installed."""
