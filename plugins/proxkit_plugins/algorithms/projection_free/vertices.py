"""The vertices that a run holds, as states and results show them."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from proxkit.arrays import Array, Shape, like, to_numpy
from proxkit.lazy import cached
from proxkit_plugins.algorithms.projection_free.atoms import Atom, Sparse

_ONE = np.ones(1)


@attrs.frozen(eq=False, slots=False, repr=False)
class Vertices(Sequence[Array], NDArrayOperatorsMixin):
    """Points shaped like `template`, stored compactly. Indexing or arithmetic expands them."""

    atoms: tuple[Atom, ...]
    template: Array

    @property
    def shape(self) -> Shape:
        return (len(self.atoms), *self.template.shape)

    @property
    def T(self) -> Array:
        return np.asarray(self).T

    def __len__(self) -> int:
        return len(self.atoms)

    def __getitem__(self, index: Any) -> Array:
        if isinstance(index, int | np.integer):
            return self._shaped(self.atoms[index].combine(_ONE))
        return like(np.asarray(self), self.template)[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array([to_numpy(vertex) for vertex in self], dtype=dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        arrays = (np.asarray(x) if isinstance(x, Vertices) else x for x in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __repr__(self) -> str:
        return f"<{len(self)} vertices of shape {self.shape[1:]}>"

    def _shaped(self, flat: Array) -> Array:
        return like(flat.reshape(self.template.shape), self.template)

    @cached
    def _stacks(self) -> list[tuple[Any, Atom]]:
        """For each form in use, the positions of its vertices and their stack."""
        forms: list[Any] = list(map(type, self.atoms))
        kinds = list(dict.fromkeys(forms))  # in a repeatable order, as the sums then are
        if len(kinds) == 1:
            return [(slice(None), forms[0].stacked(self.atoms))]
        places = [[i for i, form in enumerate(forms) if form is kind] for kind in kinds]
        return [
            (np.array(own), forms[own[0]].stacked([self.atoms[i] for i in own])) for own in places
        ]

    def including(self, atom: Atom) -> "Vertices":
        """These and one more."""
        more, stack = Vertices((*self.atoms, atom), self.template), self._lone_stack
        if stack is not None and isinstance(atom, type(stack)):
            more._stack_as(stack.stacked([stack, atom]))
        return more

    def kept(self, mask: Array) -> "Vertices":
        """Those of this mask."""
        fewer = Vertices(tuple(itertools.compress(self.atoms, mask.tolist())), self.template)
        if self._lone_stack is not None:
            fewer._stack_as(self._lone_stack.kept(mask))
        return fewer

    @property
    def _lone_stack(self) -> Any:
        """The stack of them all, if there is one already: editing it beats stacking anew."""
        stacks = vars(self).get("_stacks", ())
        return stacks[0][1] if len(stacks) == 1 else None

    def _stack_as(self, stack: Atom) -> None:
        vars(self)["_stacks"] = [(slice(None), stack)]

    def support(self) -> Array | None:
        """The flat positions at which some vertex is nonzero, if all are stored as sparse."""
        (_, stack), *others = self._stacks
        return np.unique(stack.positions) if isinstance(stack, Sparse) and not others else None

    def scores(self, direction: Array) -> Array:
        """⟨direction, vertex⟩ for each vertex, in NumPy."""
        vector, scores = to_numpy(direction).reshape(-1), np.empty(len(self.atoms))
        for own, stack in self._stacks:
            scores[own] = stack.scores(vector)
        return scores

    def combine(self, weights: Array) -> Array:
        """Σ weights[i] · vertex[i], for NumPy weights."""
        parts = (stack.combine(weights[own]) for own, stack in self._stacks)
        return self._shaped(functools.reduce(np.add, parts))
