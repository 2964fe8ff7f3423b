"""Squared differences between neighbours on a grid."""

import functools
from collections.abc import Callable
from typing import Any

import attrs

from proxkit.arrays import Array, Scalar, dot, namespace
from proxkit.validate import as_nonnegative, checked
from proxkit_plugins.operators.grid_gradient import GridGradient

_differences_on = functools.lru_cache(maxsize=16)(GridGradient)


@attrs.frozen
class GridSmoothness:
    """lam · Σ (xᵢ − xⱼ)² over horizontally and vertically adjacent entries, each pair once.

    The grid is the first two axes, or a vector's only one. Further axes are channels.
    """

    lam: float = checked(as_nonnegative)
    _workspace: dict[str, Any] = attrs.field(init=False, factory=dict, repr=False, eq=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.lam,)  # the factorisation is rebuilt on demand

    def value(self, x: Array) -> Scalar:
        if x.ndim > 2:
            return sum(map(self.value, namespace(x).unstack(x, axis=-1)))
        differences = _differences_on(tuple(x.shape)).apply(x).T
        return self.lam * dot(differences, differences)

    def gradient(self, x: Array) -> Array:
        differences = _differences_on(tuple(x.shape[:2]))
        return 2 * self.lam * _by_channel(lambda g: differences.adjoint(differences.apply(g)), x)

    def lipschitz(self) -> float:
        return 16 * self.lam

    def prox(self, v: Array, step: float) -> Array:
        key, kept = (tuple(v.shape[:2]), float(step)), self._workspace.get("prox")
        if kept is None or kept[0] != key:
            solve = _differences_on(key[0]).normal_solver(1.0, 2 * self.lam * key[1])
            kept = self._workspace["prox"] = key, solve
        return _by_channel(kept[1], v)


def _by_channel(on_grid: Callable[[Array], Array], x: Array) -> Array:
    if x.ndim <= 2:
        return on_grid(x)
    xp = namespace(x)
    return xp.stack([_by_channel(on_grid, channel) for channel in xp.unstack(x, axis=-1)], axis=-1)
