"""Disjoint groups of the entries of a vector, or of the rows of a matrix."""

from typing import Any

import attrs
import numpy as np

from proxkit.arrays import Array
from proxkit.errors import InputError


@attrs.frozen(eq=False)
class Groups:
    """The group of each index. An index in no group has the label `count`."""

    labels: Array = attrs.field(repr=False)
    count: int

    def covering(self, size: int) -> Array:
        """The labels of a first axis of this size."""
        missing = size - len(self.labels)
        if missing < 0:
            last = len(self.labels) - 1
            raise InputError(f"groups has the index {last}, but the first axis has size {size}.")
        return (
            np.pad(self.labels, (0, missing), constant_values=self.count)
            if missing
            else self.labels
        )


def as_groups(name: str, value: Any) -> Groups:
    """`value`, a list of disjoint lists of indices, as labels."""
    if isinstance(value, Groups):
        return value
    try:
        members = [np.asarray(group if hasattr(group, "shape") else list(group)) for group in value]
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a list of lists of indices, as [[0, 1], [2]].") from None
    if not members:
        raise InputError(f"{name} is empty.")
    for number, group in enumerate(members):
        if group.ndim != 1 or group.size == 0 or group.dtype.kind not in "iu":
            raise InputError(f"{name}[{number}] must be a nonempty list of indices, not {group}.")
    indices = np.concatenate(members, dtype=np.intp)
    owners = np.repeat(np.arange(len(members)), [len(group) for group in members])
    if indices.min() < 0:
        raise InputError(
            f"{name}[{owners[indices.argmin()]}] has the negative index {indices.min()}."
        )
    uses = np.bincount(indices)
    if uses.max() > 1:
        index = uses.argmax()
        first, second = owners[indices == index][:2]
        where = f"{name}[{first}] and again in {name}[{second}]"
        raise InputError(f"{name} must not overlap, but the index {index} is in {where}.")
    labels = np.full(len(uses), len(members))
    labels[indices] = owners
    return Groups(labels, len(members))
