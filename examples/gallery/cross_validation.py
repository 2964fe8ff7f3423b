"""Choosing lam by cross-validation.

Five of 200 columns matter. The Lasso needs a small `lam` to undo its own shrinkage, which lets
other columns in. The minimax concave penalty leaves large coefficients alone, and can do without.
"""

import matplotlib.pyplot as plt
import numpy as np

from proxkit.estimators import RegressorCV

rng = np.random.default_rng(0)
X = rng.standard_normal((100, 200))
y = X[:, :5] @ [3.0, -2.0, 2.0, 1.5, -1.0] + rng.standard_normal(100)

_, ax = plt.subplots(layout="constrained")
for penalty in ("l1", "mcp"):
    model = RegressorCV(penalty=penalty, lams=25, lam_ratio=0.02).fit(X, y)
    assert model.coef_[:5].all()
    label = f"{penalty}: {np.count_nonzero(model.coef_)} columns at the best lam"
    (line,) = ax.loglog(model.lams_, -model.scores_.mean(axis=1), label=label)
    ax.axvline(model.lam_, color=line.get_color(), linestyle=":")
ax.set(xlabel="lam", ylabel="held-out loss")
ax.legend()

if __name__ == "__main__":
    plt.show()
