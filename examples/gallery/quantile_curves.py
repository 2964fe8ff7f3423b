"""Quantile curves.

The pinball loss on a spline basis gives a band around 80% of the points, however the noise varies.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from proxkit.estimators import Regressor

rng = np.random.default_rng(0)
x = np.sort(rng.uniform(0, 10, 400))
y = np.sin(x) + (0.1 + x / 15) * rng.standard_normal(400)

_, ax = plt.subplots(layout="constrained")
ax.plot(x, y, ".", color="0.7")
for quantile in (0.9, 0.5, 0.1):
    regressor = Regressor("pinball", "squared_l2", 1e-4, loss_options={"quantile": quantile})
    model = make_pipeline(SplineTransformer(n_knots=7), regressor).fit(x[:, None], y)
    curve = model.predict(x[:, None])
    assert abs(np.mean(y < curve) - quantile) < 0.03
    ax.plot(x, curve, label=f"quantile {quantile}")
ax.legend()

if __name__ == "__main__":
    plt.show()
