"""What all the figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from proxkit.errors import InputError


def axes_for(ax: Any, count: int = 1) -> list[Any]:
    """The caller's `count` axes, or those of a new pyplot figure."""
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        size = (6.4 if count == 1 else 5.0 * count, 4.2)
        _, ax = pyplot.subplots(1, count, figsize=size, sharey=True, layout="constrained")
    given = list(np.ravel(np.array(ax, dtype=object)))
    if len(given) != count or not all(isinstance(one, Axes) for one in given):
        wanted = "one matplotlib Axes" if count == 1 else f"{count} matplotlib Axes"
        raise InputError(f"ax must be {wanted}, but it is {ax!r}.")
    return given


def add_legend(ax: Any, lines: Sequence[Any], **options: Any) -> None:
    """A legend whose labels are shown as written, dollar signs and underscores included."""
    legend = ax.legend(lines, ["-"] * len(lines), frameon=False, **options)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), parse_math=False)
