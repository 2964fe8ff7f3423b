"""The entries of a path's solutions against `lam`."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from proxkit.arrays import Array, to_numpy
from proxkit.errors import InputError
from proxkit.plots.canvas import add_legend, axes_for
from proxkit.plots.labels import checked_names, entry_labels

_NAMED = 10  # as many as there are colours
_MOST_LINES = 1000  # more cannot be told apart, and take seconds to draw


def plot_path(lams: Array, x: Array, ax: Any, names: Iterable[object] | None) -> Any:
    if len(lams) == 0:
        raise InputError("This path has no points to plot.")
    shape = tuple(x.shape[1:])
    texts = checked_names(names, shape)
    (ax,) = axes_for(ax)
    entries = to_numpy(x).reshape(len(lams), math.prod(shape))
    sizes = np.maximum(entries.max(axis=0), -entries.min(axis=0))
    drawn = np.argsort(-sizes, kind="stable")[: np.clip(np.count_nonzero(sizes), 1, _MOST_LINES)]
    order = np.argsort(lams)
    lams, curves = lams[order], entries[:, drawn][order]
    marker = "." if len(lams) <= 20 else ""
    named = ax.plot(lams, curves[:, :_NAMED], marker=marker)
    for line, label in zip(named, entry_labels(texts, shape, drawn[:_NAMED]), strict=True):
        line.set_label(label)
    if len(drawn) > _NAMED:
        others = ax.plot(lams, curves[:, _NAMED:], color="0.75", linewidth=0.7, zorder=1.5)
        others[0].set_label(f"{len(others)} smaller")
        named.append(others[0])
    if lams[0] > 0:
        ax.set_xscale("log")
    elif lams[-1] > 0:
        ax.set_xscale("symlog", linthresh=lams[lams > 0][0])
    ax.set(xlabel="lam", ylabel="coefficient")
    ax.grid(True, alpha=0.25)
    # Beside the axes only where the figure's layout makes room for it.
    outside = ax.get_figure().get_layout_engine() is not None
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if outside else {"loc": "best"}
    add_legend(ax, named, fontsize="small", **place)
    return ax
