"""Completing a matrix.

A penalty on the sum of the singular values recovers a matrix of rank two from 40% of its entries.
"""

import matplotlib.pyplot as plt
import numpy as np

import proxkit as pk

t = np.linspace(0, 6, 50)
truth = np.outer(np.sin(t), np.cos(2 * t)) + np.outer(t / 6, np.sin(3 * t))
seen = np.random.default_rng(0).random(truth.shape) < 0.4

result = pk.solve(pk.problem("matrix_completion", truth * seen, lam=0.05, mask=seen))
assert np.linalg.norm(result.x - truth) < 0.05 * np.linalg.norm(truth)

_, axes = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained")
pictures = {"truth": truth, "seen": np.where(seen, truth, np.nan), "completed": result.x}
for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
    ax.imshow(picture, vmin=truth.min(), vmax=truth.max())
    ax.set(title=title, xticks=[], yticks=[])

if __name__ == "__main__":
    plt.show()
