"""Terms with a proximal operator."""

from proxkit.registry import Registry, hookimpl
from proxkit_plugins.prox import matrix

PLACES: dict[str, str] = {
    "l1": "l1:L1",
}


@hookimpl
def proxkit_register(registry: Registry) -> None:
    registry.add_all("prox", __name__, PLACES)
    registry.add_all("prox", matrix.__name__, matrix.PLACES)
