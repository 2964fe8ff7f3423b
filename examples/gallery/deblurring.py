"""Deblurring an image.

Three terms: the squared error after blurring, the total variation, and the range of a pixel.
"""

import matplotlib.pyplot as plt
import numpy as np

import proxkit as pk

rows, columns = np.mgrid[:48, :48]
image = 1.0 * (np.hypot(rows - 16, columns - 30) < 10)
image[28:42, 6:26] = 0.6
blur = pk.operator("convolution", np.full((5, 5), 1 / 25), image.shape)
seen = blur.apply(image) + 0.05 * np.random.default_rng(0).standard_normal(image.shape)

problem = pk.Problem(
    pk.compose(pk.objective("squared_distance", seen), blur),
    pk.compose(pk.prox("group_l2", lam=0.01), pk.operator("grid_gradient", image.shape)),
    pk.prox("box", 0, 1),
)
result = pk.solve(problem, tol=1e-4)
assert np.linalg.norm(result.x - image) < np.linalg.norm(seen - image) / 2

_, axes = plt.subplots(1, 3, figsize=(9, 3.2), layout="constrained")
pictures = {"original": image, "blurred and noisy": seen, "recovered": result.x}
for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
    ax.imshow(picture, cmap="gray", vmin=0, vmax=1)
    ax.set(title=title, xticks=[], yticks=[])

if __name__ == "__main__":
    plt.show()
