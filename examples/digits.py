"""Recognise a handwritten digit by writing it as a sparse mixture of training images.

python examples/digits.py [mnist.npz]
"""

import sys
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from rich.console import Console
from rich.table import Table

import proxkit as pk

SHOWN = 6


def load(file):
    """Training images and labels, then one test image and its label, with pixels in [0, 1]."""
    if file is None:
        from sklearn.datasets import load_digits

        digits = load_digits()
        return (
            digits.images[:-1] / 16,
            digits.target[:-1],
            digits.images[-1] / 16,
            digits.target[-1],
        )
    with np.load(file) as data:
        return data["x_train"] / 255, data["y_train"], data["x_test"][0] / 255, data["y_test"][0]


def draw(path, images, labels, image, file):
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=[2.4, 1])
    axes = top.subplots()
    for digit in range(10):
        axes.plot(path.lams, path.x[:, labels == digit].sum(axis=1), label=digit)
    axes.set(xscale="log", xlabel="lam", ylabel="total weight", title="The weight on each digit")
    axes.invert_xaxis()
    axes.legend(title="digit", loc="center left", bbox_to_anchor=(1, 0.5))
    weights = path.x[-1]
    pictures = [("test image", image), ("the mixture", np.tensordot(weights, images, 1))]
    pictures += [
        (f"{weights[i]:.2f} × a {labels[i]}", images[i]) for i in np.argsort(-weights)[:SHOWN]
    ]
    for panel, (title, picture) in zip(bottom.subplots(1, len(pictures)), pictures, strict=True):
        panel.imshow(picture, cmap="gray_r", vmin=0, vmax=1)
        panel.set(xticks=[], yticks=[])
        panel.set_title(title, fontsize=9)
    figure.savefig(file, dpi=120)


def main(file=None):
    # MNIST may be named without its folder if it is in the public data beside the checkout.
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    found = [path for path in (Path(file), beside / file) if path.is_file()] if file else [None]
    if not found:
        sys.exit(f"There is no file {file}. Give the path of MNIST as an .npz file.")
    images, labels, image, truth = load(found[0])
    dictionary = images.reshape(len(images), -1).T

    began = time.perf_counter()
    problem = pk.problem("lasso", dictionary, image.ravel(), lam=0.01, positive=True)
    path = pk.path(problem, progress=True)
    seconds = time.perf_counter() - began

    votes = [
        np.bincount(labels, weights, 10).argmax() if weights.any() else "-" for weights in path.x
    ]
    table = Table(
        "lam", "images used", "vote", "duality gap", title=f"{len(images)} training images"
    )
    for i in range(0, len(path), 11):
        gap = path.results[i].certificate.value
        table.add_row(
            f"{path.lams[i]:.4f}", str(np.count_nonzero(path.x[i])), str(votes[i]), f"{gap:.0e}"
        )
    Console().print(table)
    draw(path, images, labels, image, "demo.png")
    print(f"{path}, in {seconds:.2f} s.")
    print(f"The digit is read as {votes[-1]}, and its label is {truth}. The figure is in demo.png.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
