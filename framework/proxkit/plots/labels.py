"""Names for the entries of a variable."""

from collections.abc import Iterable, Sequence

import numpy as np

from proxkit.arrays import Shape
from proxkit.errors import InputError


def checked_names(names: Iterable[object] | None, shape: Shape) -> list[str] | None:
    """`names` as text, one for each index of the variable's first axis."""
    if names is None:
        return None
    texts = [names] if isinstance(names, str) else [str(name) for name in names]
    wanted = shape[0] if shape else 1
    if len(texts) != wanted:
        raise InputError(
            f"names must hold {wanted} names for x of shape {shape}, not {len(texts)}."
        )
    return texts


def entry_labels(names: Sequence[str] | None, shape: Shape, entries: Iterable[int]) -> list[str]:
    """A label for each of these entries of the flattened variable: `x[3]`, `age` or `age[1]`."""
    indices = zip(*np.unravel_index(np.fromiter(entries, int), shape or (1,)), strict=True)
    if names is None:
        return [f"x[{', '.join(map(str, index))}]" for index in indices]
    return [names[i] + (f"[{', '.join(map(str, rest))}]" if rest else "") for i, *rest in indices]
