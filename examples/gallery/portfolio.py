"""A portfolio under constraints.

We trade variance against return, with at most 15% in one asset and 30% in one sector. Frank–Wolfe
methods need no projection onto that polytope: a linear program gives each step. The classic method
zigzags, so we stop it early. Its variants can also take weight away from a vertex.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np

import proxkit as pk

rng = np.random.default_rng(0)
factors = rng.standard_normal((20, 3))
covariance = factors @ factors.T + np.diag(rng.uniform(0.5, 2, 20))
sectors = np.kron(np.eye(4), np.ones(5))

allowed = pk.lmo("highs", A=sectors, b=np.full(4, 0.3), E=np.ones((1, 20)), d=[1], lb=0, ub=0.15)
problem = pk.Problem(pk.objective("quadratic", covariance, -rng.uniform(0, 0.5, 20)), allowed)

methods = ["frank_wolfe", "away_frank_wolfe", "pairwise_frank_wolfe", "blended_frank_wolfe"]
with warnings.catch_warnings(action="ignore", category=pk.ConvergenceWarning):
    comparison = pk.compare(problem, methods, max_iter=300)
assert comparison["blended_frank_wolfe"].converged and not comparison["frank_wolfe"].converged
comparison.plot()

if __name__ == "__main__":
    plt.show()
