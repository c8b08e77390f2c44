"""Running other people's solvers through cvxpy, Pyomo and highspy, and the catalogue of those installed."""

from rankopt.solvers.runners.forking import end_highs_threads_at_forks

end_highs_threads_at_forks()
