"""Algorithms, a folder to each family. Each is an endless generator of states."""

from proxkit.registry import Registry, hookimpl
from proxkit_plugins.algorithms import (
    projection_free,
    proximal,
    sparse,
    special,
    splitting,
    stochastic,
)


@hookimpl
def proxkit_register(registry: Registry) -> None:
    for family in (proximal, sparse, stochastic, splitting, projection_free, special):
        registry.add_all("algorithm", family.__name__, family.PLACES)
