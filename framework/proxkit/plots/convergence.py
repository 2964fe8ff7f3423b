"""The error of one run or several, on a logarithmic axis."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from proxkit.arrays import Array, epsilon
from proxkit.plots.canvas import add_legend, axes_for
from proxkit.validate import as_choice, as_number

if TYPE_CHECKING:
    from proxkit.result import Result

_AGAINST = ("iterations", "time")
_DASHES = ("-", "--", "-.", ":")
_MOST_MARKERS = 40
_CURVE = "proxkit-run"  # marks our lines, so that runs drawn on the same axes share a legend


def plot_result(result: "Result", ax: Any, against: str, label: str | None) -> Any:
    as_choice("against", against, _AGAINST)
    (ax,) = axes_for(ax)
    label = result.algorithm if label is None else label
    _draw(ax, against, label, result, _certificates(result))
    if result.tol > 0:
        ax.axhline(result.tol, color="0.5", linestyle=":", linewidth=1)
        where = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        ax.annotate("tol", (0, result.tol), (4, 3), color="0.4", **where)
    ax.set_ylabel(f"{result.certificate.kind} (relative)")
    _name_the_runs(ax)
    return ax


def plot_comparison(
    results: Mapping[str, "Result"], ax: Any, against: str | None, error: str, optimum: Any
) -> Any:
    from matplotlib.axes import Axes

    if against is not None:
        panels: tuple[str, ...] = (as_choice("against", against, _AGAINST),)
    else:
        panels = _AGAINST[:1] if isinstance(ax, Axes) else _AGAINST
    if as_choice("error", error, ("value", "certificate")) == "certificate":
        curves = {label: _certificates(result) for label, result in results.items()}
        title = ", ".join(dict.fromkeys(result.certificate.kind for result in results.values()))
    else:
        best = _best_value(results) if optimum is None else as_number("optimum", optimum)
        curves = {label: _excess(result, best) for label, result in results.items()}
        title = f"|value − {'best value' if optimum is None else 'optimum'}|"
    axes = axes_for(ax, len(panels))
    for one, panel in zip(axes, panels, strict=True):
        for label, result in results.items():
            _draw(one, panel, label, result, curves[label])
    axes[0].set_ylabel(title)
    _name_the_runs(axes[-1])
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)


def _best_value(results: Mapping[str, "Result"]) -> float:
    """The lowest final value. A point that is far from feasible may undercut the optimum."""
    finite = [result for result in results.values() if np.isfinite(result.value)]
    trusted = [result for result in finite if result.converged or not result.infeasibility]
    return min((result.value for result in trusted or finite), default=0.0)


def _certificates(result: "Result") -> Array:
    """A logarithmic axis has no zero, so here and in `_excess` round-off stands in for it."""
    return np.maximum([record.certificate for record in result.history], epsilon(result.x))


def _excess(result: "Result", best: float) -> Array:
    errors = np.abs(np.array([record.value for record in result.history]) - best)
    scale = abs(best) or next((e for e in errors if 0 < e < np.inf), 1.0)
    return np.maximum(errors, epsilon(result.x) * scale)


def _draw(ax: Any, against: str, label: str, result: "Result", errors: Array) -> None:
    from matplotlib.ticker import MaxNLocator

    by_time = against == "time"
    steps = [record.time if by_time else record.iteration for record in result.history]
    # Past ten runs the colours repeat. A diverged run's last values would overflow the axis.
    dashes = _DASHES[len(_runs(ax)) // 10 % len(_DASHES)]
    marker = "." if len(steps) <= _MOST_MARKERS else ""
    shown = np.where(errors < 1e100, errors.astype(float), np.nan)
    ax.semilogy(steps, shown, linestyle=dashes, marker=marker, label=label, gid=_CURVE)
    ax.set_xlabel("time (s)" if by_time else "iteration")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=not by_time, steps=[1, 2, 5, 10]))
    ax.grid(True, alpha=0.25)


def _runs(ax: Any) -> list[Any]:
    return [line for line in ax.lines if line.get_gid() == _CURVE]


def _name_the_runs(ax: Any) -> None:
    add_legend(ax, _runs(ax), loc="best")
