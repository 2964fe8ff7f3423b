"""What the experiments' figures share."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from proxkit.arrays import Array


def annotate(axes: Any, xlabel: str, ylabel: str = "", **settings: Any) -> None:
    """Name the axes, and give them a legend if anything drawn there has a label."""
    axes.set(xlabel=xlabel, ylabel=ylabel, **settings)
    if axes.get_legend_handles_labels()[0]:
        axes.legend()


def by_iteration(values: Array) -> tuple[Array, Array]:
    """The x and y of a curve whose first value follows iteration 1."""
    return np.arange(1, len(values) + 1), values


def show_digits(row: Any, titled: Iterable[tuple[Array, str]]) -> None:
    """Fill a row of axes with pictures, dark on light. Axes left over stay blank."""
    for axes in row:
        axes.set_axis_off()
    for axes, (picture, title) in zip(row, titled, strict=False):
        axes.imshow(picture, cmap="gray_r", vmin=0, interpolation="none")
        axes.set(title=title, xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="lightgrey")
        axes.set_axis_on()
